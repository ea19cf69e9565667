#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "executor/arena_layout.h"
#include "executor/compiled_plan.h"
#include "framework/shared_buffer.h"

namespace scull::internal {

// The memory of one runner's values: an arena for each device, and the plan's buffers.
class RunMemory {
 public:
  // `stream` is null if no GPU is involved.
  RunMemory(const CompiledPlan& plan, std::span<Tensor> values, std::shared_ptr<DeviceStream> stream);

  // Finds offsets for the present sizes of the segment's values. `kernels` has each step's choice.
  void LayOut(size_t segment, std::span<const KernelInfo* const> kernels);
  // Before each run of a segment. What the arenas held is lost.
  void MakeRoom(size_t segment);
  // The step of that segment with the largest result.
  size_t FindGreediest(size_t segment) const;
  // Points the step's results at their memory.
  void Assign(const Step& step);
  // The value as a tensor that keeps its buffer, if it has one, from being used again.
  Tensor Share(ValueId value, size_t buffer) const {
    return buffer == kNoBuffer ? values_[value] : buffers_[buffer].Share(values_[value]);
  }

  // At the end of a run. Whether the last runs have all used but a fraction of what an earlier one did.
  bool EndRunAndFindSurplus(size_t other_bytes);
  void Free();

 private:
  using BytesByDevice = std::array<size_t, 2>;

  const CompiledPlan& plan_;
  const std::span<Tensor> values_;
  const std::shared_ptr<DeviceStream> stream_;
  std::array<ArenaLayout, 2> layouts_;
  std::array<Buffer, 2> arenas_;
  std::array<std::byte*, 2> bases_{};
  std::vector<BytesByDevice> arena_bytes_;  // For each segment.
  std::vector<size_t> offsets_;             // For each value. During LayOut, its block.
  std::vector<SharedBuffer> buffers_;

  size_t arena_bytes_of_run_ = 0;
  size_t buffer_bytes_of_run_ = 0;
  size_t most_bytes_of_a_run_ = 0;
  int small_runs_ = 0;
};

}  // namespace scull::internal
