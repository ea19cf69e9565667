#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "executor/schedule.h"
#include "framework/bound_op.h"
#include "framework/registry.h"
#include "scull/plan.h"

namespace scull::internal {

// An index into CompiledPlan::values.
using ValueId = size_t;

// Where a value that a step writes is kept.
struct Home {
  enum class Kind : uint8_t {
    kShared,   // `index` counts the buffers that values take turns in.
    kFetched,  // `index` counts the buffers that are handed to the caller.
    kInPlace,  // `index` is the value that this one overwrites.
  };

  ValueId value;
  Kind kind;
  size_t index;
};

struct Fetch {
  ValueId value;
  size_t buffer = 0;
  bool is_computed = false;  // Otherwise it is a feed or a parameter.
};

// A variable that lives on from run to run, such as a weight in training. It is fed, on the plan's device,
// and its last value is written back into the memory that was fed.
struct State {
  ValueId before;
  ValueId after;
};

struct Step : ScheduledOp {
  BoundOp bound;
  std::vector<const KernelInfo*> kernels{};  // In order of preference.
  std::shared_ptr<const void> prepared{};
  std::vector<Home> homes{};

  // Throws Error if no kernel serves the dtype.
  const KernelInfo& KernelFor(DType dtype) const;
  // Throws `error` again, saying which op it arose in and what the inputs of `state` were.
  [[noreturn]] void Blame(const Error& error, const BoundOp& state) const;
};

struct CompiledPlan {
  Device device = Device::kCpu;
  std::vector<std::string> feed_names;
  std::vector<std::string> fetch_names;
  std::vector<TensorType> feed_types;  // As declared.
  std::vector<ValueId> feeds;
  std::vector<Fetch> fetches;
  std::vector<State> states;
  // Parameters are whole tensors. The rest have their build-time types and their devices, but no memory.
  std::vector<Tensor> values;
  std::vector<Step> steps;
  std::vector<Device> shared_buffers;

  ValueId IdOf(const Tensor* value) const { return value - values.data(); }
  // As Plan::FitFeed.
  Tensor FitFeed(size_t index, const Tensor& tensor, const WarningHandler& on_warning) const;
};

// For training, `states` names parameters, in the order that CompiledPlan::states then has. The first fetch
// is then the loss.
std::shared_ptr<const CompiledPlan> Compile(const Model& model, const PlanOptions& options,
                                            const std::vector<std::string>& states = {});

enum class FeedSizes : uint8_t { kAsDeclared, kUnknown };

// Turns the ops into steps with kernels, and adds the copies between devices. The last feeds and fetches of
// the graph are those of its states.
CompiledPlan Bind(const Graph& graph, const TensorMap& parameters, const PlanOptions& options,
                  size_t state_count, FeedSizes feed_sizes);

// Gives every value that a kernel writes a Home. Values share a buffer if their lifetimes do not overlap.
void PlanMemory(CompiledPlan& plan);

}  // namespace scull::internal
