#include "executor/run_memory.h"

#include <algorithm>
#include <utility>

#include "framework/limits.h"
#include "framework/tensor_access.h"

#ifdef SCULL_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace scull::internal {
namespace {

// AddressSanitizer knows the arena as one block. A margin behind each value lets it see an overrun.
#ifdef SCULL_ADDRESS_SANITIZER
constexpr size_t kMargin = 64;
void GuardEnd(const Tensor& value) {
  __asan_unpoison_memory_region(value.bytes(), value.byte_size());
  __asan_poison_memory_region(value.bytes() + value.byte_size(), kMargin);
}
#else
constexpr size_t kMargin = 0;
void GuardEnd(const Tensor& /*value*/) {}
#endif

size_t IndexOf(Device device) { return static_cast<size_t>(device); }

}  // namespace

RunMemory::RunMemory(const CompiledPlan& plan, std::span<Tensor> values, std::shared_ptr<DeviceStream> stream)
    : plan_(plan),
      values_(values),
      stream_(std::move(stream)),
      arena_bytes_(plan.segments.size()),
      offsets_(values.size()) {
  Free();
}

void RunMemory::LayOut(size_t segment, std::span<const KernelInfo* const> kernels) {
  const auto for_each_in_arena = [&](const auto& visit) {
    for (size_t step = plan_.segments[segment].begin; step < plan_.segments[segment].end; ++step) {
      for (const Storage& storage : plan_.steps[step].storage) {
        if (storage.kind == Storage::Kind::kArena)
          visit(step, storage, layouts_[IndexOf(values_[storage.value].device())]);
      }
    }
  };
  for (ArenaLayout& layout : layouts_) layout.Clear();
  for_each_in_arena([&](size_t step, const Storage& storage, ArenaLayout& layout) {
    const size_t bytes = values_[storage.value].byte_size();
    CheckTensorBytes(bytes);
    if (storage.overwrites != kNoValue && values_[storage.overwrites].byte_size() == bytes &&
        kernels[step] == plan_.steps[step].kernels[0]) {
      layout.Extend(offsets_[storage.value] = offsets_[storage.overwrites], storage.last_step);
    } else {
      offsets_[storage.value] = layout.Add(bytes + kMargin, step, storage.last_step);
    }
  });
  arena_bytes_[segment] = {layouts_[0].Solve(), layouts_[1].Solve()};
  for_each_in_arena([&](size_t, const Storage& storage, const ArenaLayout& layout) {
    offsets_[storage.value] = layout.offset(offsets_[storage.value]);
  });
}

void RunMemory::MakeRoom(size_t segment) {
  const BytesByDevice& bytes = arena_bytes_[segment];
  for (size_t device = 0; device < bytes.size(); ++device) {
    if (bytes[device] > 0) bases_[device] = static_cast<std::byte*>(arenas_[device].Reserve(bytes[device]));
  }
  arena_bytes_of_run_ = std::max(arena_bytes_of_run_, bytes[0] + bytes[1]);
}

size_t RunMemory::FindGreediest(size_t segment) const {
  std::pair<size_t, size_t> greediest{0, plan_.segments[segment].begin};
  for (size_t step = greediest.second; step < plan_.segments[segment].end; ++step) {
    for (const Storage& storage : plan_.steps[step].storage) {
      const size_t bytes = values_[storage.value].byte_size();
      if (storage.kind == Storage::Kind::kArena && bytes > greediest.first) greediest = {bytes, step};
    }
  }
  return greediest.second;
}

void RunMemory::Assign(const Step& step) {
  for (const Storage& storage : step.storage) {
    Tensor& value = values_[storage.value];
    if (storage.kind == Storage::Kind::kAlias) {
      TensorAccess::SetMemory(value, values_[storage.index].bytes());
    } else if (storage.kind == Storage::Kind::kBuffer) {
      SharedBuffer& buffer = buffers_[storage.index];
      Tensor& earlier = values_[storage.overwrites];
      if (storage.overwrites != kNoValue &&
          (earlier.byte_size() == value.byte_size() || step.info->Is(kAppends)))
        buffer.TakeBack(earlier, value.byte_size());
      TensorAccess::SetMemory(value, buffer.Reserve(value.byte_size()));
      buffer_bytes_of_run_ += value.byte_size();
    } else {
      TensorAccess::SetMemory(value, bases_[IndexOf(value.device())] + offsets_[storage.value]);
      if (value.device() == Device::kCpu) GuardEnd(value);
    }
  }
}

bool RunMemory::EndRunAndFindSurplus(size_t other_bytes) {
  // Sizes that vary as a page's lines do must not make the memory come and go.
  constexpr size_t kLeastSurplus = 8 << 20;
  constexpr int kSmallRuns = 8;
  const size_t bytes =
      std::exchange(arena_bytes_of_run_, 0) + std::exchange(buffer_bytes_of_run_, 0) + other_bytes;
  most_bytes_of_a_run_ = std::max(most_bytes_of_a_run_, bytes);
  small_runs_ = most_bytes_of_a_run_ > 4 * bytes + kLeastSurplus ? small_runs_ + 1 : 0;
  return small_runs_ >= kSmallRuns;
}

void RunMemory::Free() {
  arenas_ = {Buffer(), Buffer(stream_)};
  buffers_.clear();
  for (const Device device : plan_.buffers)
    buffers_.emplace_back(device == Device::kCuda ? stream_ : nullptr);
  most_bytes_of_a_run_ = 0;
  small_runs_ = 0;
}

}  // namespace scull::internal
