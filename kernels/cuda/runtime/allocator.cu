#include "kernels/cuda/runtime/allocator.h"

#include <algorithm>
#include <cstdint>

#include "kernels/cuda/runtime/stream.h"

namespace scull::cuda {
namespace {

// Other processes cannot use what is idle in the pool. Little of it stays once scull holds nothing.
constexpr size_t kMostIdleBytes = size_t{1} << 30;
constexpr size_t kMostLeftBehind = size_t{64} << 20;

// Or a later call would report it.
void Ignore(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
}

}  // namespace

Allocator& Allocator::Shared() {
  static Allocator& allocator = *new Allocator;  // A static Tensor may outlive any static of ours.
  return allocator;
}

Allocator::Allocator() {
  int has_pools = 0;
  Check(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, OwnGpu()),
        "asking for memory pools");
  if (has_pools == 0) return;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = OwnGpu();
  Check(cudaMemPoolCreate(&pool_, &properties), "making a memory pool");
  // The threshold counts the memory in use too, so it cannot serve as the limit on what is idle.
  uint64_t threshold = UINT64_MAX;
  Check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &threshold), "making a memory pool");
}

void* Allocator::Allocate(size_t bytes, cudaStream_t stream) {
  void* memory = nullptr;
  const size_t asked = std::max<size_t>(bytes, 1);
  const cudaError_t status =
      pool_ == nullptr ? cudaMalloc(&memory, asked) : cudaMallocFromPoolAsync(&memory, asked, pool_, stream);
  if (status == cudaErrorMemoryAllocation) {
    Ignore(status);
    throw OutOfMemory(Format("out of device memory: cannot allocate {} bytes", bytes));
  }
  Check(status, "allocating memory");
  if (pool_ == nullptr) return memory;
  try {
    NoteAllocation(memory, asked);
  } catch (...) {
    Ignore(cudaFreeAsync(memory, stream));
    throw;
  }
  return memory;
}

void Allocator::Release(void* memory, cudaStream_t stream) noexcept {
  if (pool_ == nullptr) {
    Ignore(cudaStreamSynchronize(stream));  // cudaFree does not promise to wait.
    return Ignore(cudaFree(memory));
  }
  const bool is_too_much = NoteRelease(memory);  // First, as another thread may get this address next.
  Ignore(cudaFreeAsync(memory, stream));
  if (!is_too_much) return;
  Ignore(cudaStreamSynchronize(stream));
  Trim();
}

void Allocator::Trim() noexcept {
  if (pool_ == nullptr) return;
  Ignore(cudaMemPoolTrimTo(pool_, 0));
  const std::lock_guard lock(mutex_);
  idle_bytes_ = 0;
}

void Allocator::NoteAllocation(void* memory, size_t bytes) {
  const std::lock_guard lock(mutex_);
  sizes_[memory] = bytes;
  idle_bytes_ -= std::min(idle_bytes_, bytes);
}

bool Allocator::NoteRelease(void* memory) {
  const std::lock_guard lock(mutex_);
  idle_bytes_ += sizes_.extract(memory).mapped();
  return idle_bytes_ > (sizes_.empty() ? kMostLeftBehind : kMostIdleBytes);
}

}  // namespace scull::cuda
