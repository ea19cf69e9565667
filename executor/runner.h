#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "executor/run_memory.h"
#include "framework/device_stream.h"
#include "framework/memory_budget.h"
#include "scull/session.h"

namespace scull::internal {

void StopIfReached(const RunOptions& limits);  // With Interrupted.

// What outlasts a plan: runners that take turns on one thread may share it.
struct Workspace {
  Workspace(int threads, uint64_t seed) : cpu(threads), random_state(seed) {}

  CpuContext cpu;
  uint64_t random_state;
};

// Runs the segments of a plan, for a Session or a Trainer. For each, it infers the types that may have
// changed, lays the values out if any has, and then runs the steps.
class Runner {
 public:
  // Called each time that a step's results are complete, with the op that holds them.
  using Observer = std::function<void(size_t step, BoundOp& op)>;

  // `states` has the plan's order and device. Runs write into these tensors.
  Runner(const std::shared_ptr<const CompiledPlan>& plan, const SessionOptions& options,
         std::span<const Tensor> states = {});
  // `stream` is null if no GPU is involved.
  Runner(std::shared_ptr<const CompiledPlan> plan, const SessionOptions& options,
         std::shared_ptr<Workspace> workspace, std::shared_ptr<DeviceStream> stream);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;

  const CompiledPlan& plan() const { return *plan_; }

  void Run(std::span<const Tensor> feeds, std::vector<Tensor>& fetches);
  void Seed(uint64_t seed) { workspace_->random_state = seed; }
  // For the runs from now on, until one has begun to update states.
  void Limit(const RunOptions& options);
  void Observe(Observer observer) { observer_ = std::move(observer); }
  void Trim();
  // Whether a run has failed after it began to update states.
  bool has_torn_states() const { return is_updating_; }

 private:
  // Types change at moments of this clock. 0 is before them all.
  using Moment = uint64_t;

  struct StepState {
    BoundOp op;
    KernelFunction function = nullptr;  // Null while there is nothing to compute.
    const void* prepared = nullptr;
  };

  void RunWithinBudget(std::span<const Tensor> feeds, std::vector<Tensor>& fetches);
  void Feed(size_t index, const Tensor& given, bool check_anyway);
  void RunSegments();
  // Returns whether a type has changed.
  bool InferTypes(size_t segment);
  void ChooseKernel(size_t step);
  void RunStep(size_t step);
  void CallKernel(size_t step);
  // Returns the next segment.
  size_t Leave(size_t segment);

  void NoteChange(std::span<const ValueId> values);
  void ForgetTypes() { std::ranges::fill(inferred_at_, 0); }
  void StopIfLimitIsReached() const;
  void Copy(const Tensor& from, Tensor& to);  // Complete after AwaitDevice.
  void WriteBack(const State& state);
  Tensor HandOut(size_t index);
  void AwaitDevice();
  void ResetCopies();

  const std::shared_ptr<const CompiledPlan> plan_;
  const SessionOptions options_;
  const std::shared_ptr<DeviceStream> stream_;  // Null if no GPU is involved.
  const std::shared_ptr<Workspace> workspace_;
  const std::shared_ptr<MemoryBudget> budget_;  // Null if there is no limit.
  std::optional<RunOptions> limits_;
  Observer observer_;

  std::vector<Tensor> values_;
  RunMemory memory_;
  std::vector<StepState> steps_;
  std::vector<const KernelInfo*> kernels_;  // For each step.
  std::vector<Tensor> converted_feeds_;
  std::vector<SharedBuffer> fetch_copies_;  // For those that the caller cannot get as they are.
  std::vector<Tensor> moved_;

  Moment now_ = 1;
  std::vector<Moment> changed_at_;   // For each value.
  std::vector<Moment> inferred_at_;  // For each segment.
  size_t step_to_blame_ = 0;
  bool is_updating_ = false;  // From the guard to the end of its run.
};

}  // namespace scull::internal
