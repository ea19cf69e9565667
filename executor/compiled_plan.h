#pragma once

#include <memory>
#include <string>
#include <vector>

#include "framework/bound_op.h"
#include "framework/registry.h"
#include "scull/plan.h"

namespace scull::internal {

// An index into CompiledPlan::values.
using ValueId = size_t;

// Where a value that a step writes is kept.
struct Home {
  ValueId value;
  size_t buffer;
  bool is_fetched;  // Then `buffer` counts the buffers that are handed to the caller, not the shared ones.
};

struct Fetch {
  ValueId value;
  size_t buffer = 0;
  bool is_computed = false;  // Otherwise it is a feed or a parameter.
};

struct Step {
  std::string name;  // For messages.
  CheckedOp op;
  BoundOp bound;
  // False if later ops need only the outputs' types, which the shape rule gives.
  bool runs_kernel;
  std::vector<const KernelInfo*> kernels{};  // In order of preference.
  std::shared_ptr<const void> prepared{};
  std::vector<Home> homes{};

  // Throws Error if no kernel serves the dtype.
  const KernelInfo& KernelFor(DType dtype) const;
  // Throws `error` again, saying which op it arose in and what the inputs of `state` were.
  [[noreturn]] void Blame(const Error& error, const BoundOp& state) const;
};

struct CompiledPlan {
  std::vector<std::string> feed_names;
  std::vector<std::string> fetch_names;
  std::vector<TensorType> feed_types;  // As declared.
  std::vector<ValueId> feeds;
  std::vector<Fetch> fetches;
  // Parameters are whole tensors. The rest have their build-time types and no memory.
  std::vector<Tensor> values;
  std::vector<Step> steps;
  size_t shared_buffers = 0;

  ValueId IdOf(const Tensor* value) const { return value - values.data(); }
};

std::shared_ptr<const CompiledPlan> Compile(const Model& model, const PlanOptions& options);

// Gives every value that a kernel writes a Home. Values share a buffer if their lifetimes do not overlap.
void PlanMemory(CompiledPlan& plan);

}  // namespace scull::internal
