#pragma once

#include <memory>
#include <span>
#include <vector>

#include "executor/compiled_plan.h"
#include "executor/fetch_buffer.h"
#include "framework/device_stream.h"
#include "scull/session.h"

namespace scull::internal {

// Runs the steps of a plan, for a Session or a Trainer.
class Runner {
 public:
  // `states` has the plan's order and device. Runs write into these tensors.
  Runner(std::shared_ptr<const CompiledPlan> plan, const SessionOptions& options,
         std::span<const Tensor> states = {});
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  const CompiledPlan& plan() const { return *plan_; }

  void Run(std::span<const Tensor> feeds, std::vector<Tensor>& fetches);
  void Seed(uint64_t seed) { random_state_ = seed; }
  void Trim();

 private:
  struct StepState {
    BoundOp op;
    KernelFunction kernel = nullptr;  // Null while there is nothing to compute.
  };

  // These two return whether a type differs from the last run's.
  bool Feed(size_t index, const Tensor& given, bool check_anyway);
  bool RunStep(size_t index, bool types_changed);

  void RunSteps(bool types_changed);
  KernelFunction ChooseKernel(const Step& step, const BoundOp& op) const;
  const void* MemoryFor(const Home& home);
  void Copy(const Tensor& from, Tensor& to);
  void WriteBack(const State& state);
  Tensor HandOut(const Fetch& fetch);
  void AwaitDevice();
  std::shared_ptr<DeviceStream> StreamFor(Device device) const;

  const std::shared_ptr<const CompiledPlan> plan_;
  const WarningHandler on_warning_;
  const Device fetch_to_;
  const std::shared_ptr<DeviceStream> stream_;  // Null if no GPU is involved.
  CpuContext cpu_;
  uint64_t random_state_;
  std::vector<Tensor> values_;
  std::vector<StepState> steps_;
  std::vector<Tensor> converted_feeds_;
  std::vector<Buffer> shared_buffers_;
  std::vector<FetchBuffer> fetch_buffers_;  // Where the fetches are computed.
  std::vector<FetchBuffer> fetch_copies_;   // For those that the caller cannot get as they are.
  bool types_are_current_ = false;
};

}  // namespace scull::internal
