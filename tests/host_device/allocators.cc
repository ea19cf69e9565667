// CUDA's ways to get memory: plainly, from a pool, and pinned on the host.
#include <cuda_runtime.h>

#include <cstring>
#include <mutex>

#include "tests/host_device/allocations.h"
#include "tests/host_device/counters.h"
#include "tests/host_device/device_memory.h"
#include "tests/host_device/runtime.h"

using scull::testing::HostDeviceCounters;

// Only the sums are modelled: any idle bytes serve for any request.
struct CUmemPoolHandle_st {
  void Take(size_t bytes) {
    const std::lock_guard lock(mutex);
    used += bytes;
    if (used <= HostDeviceCounters().bytes_pooled) return;
    HostDeviceCounters().bytes_pooled = used;
    ++HostDeviceCounters().pool_growths;
  }

  void GiveBack(size_t bytes) {
    const std::lock_guard lock(mutex);
    used -= bytes;
  }

  void ShrinkTo(size_t bytes) {
    const std::lock_guard lock(mutex);
    std::atomic<size_t>& pooled = HostDeviceCounters().bytes_pooled;
    pooled = std::clamp<size_t>(bytes, used, pooled);
  }

  std::mutex mutex;
  size_t used = 0;
  std::atomic<uint64_t> release_threshold = 0;
};

namespace {

constinit CUmemPoolHandle_st the_pool;

struct PinnedMemory {
  std::mutex mutex;
  host_device::Allocations allocations;
};

PinnedMemory& Pinned() {
  static PinnedMemory& pinned = *new PinnedMemory;  // A static session may end after any destructor of ours.
  return pinned;
}

}  // namespace

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  if (!host_device::IsCurrent()) return cudaErrorInvalidValue;
  *memory = host_device::AllocateOnDevice(bytes);
  return *memory == nullptr ? cudaErrorMemoryAllocation : cudaSuccess;
}

// CUDA may wait for queued work here, but does not promise to.
cudaError_t cudaFree(void* memory) {
  host_device::FreeOnDevice(memory);
  return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  if (!host_device::HasPools()) return cudaErrorNotSupported;
  if (properties->allocType != cudaMemAllocationTypePinned ||
      properties->location.type != cudaMemLocationTypeDevice ||
      properties->location.id != scull::testing::CurrentGpu() || !host_device::IsCurrent())
    return cudaErrorInvalidValue;
  *pool = &the_pool;
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, cudaMemPoolAttr /*attribute*/, void* value) {
  pool->release_threshold = *static_cast<const uint64_t*>(value);
  return cudaSuccess;
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t pool, size_t bytes) {
  pool->ShrinkTo(bytes);
  return cudaSuccess;
}

void host_device::ShrinkPoolToThreshold() { the_pool.ShrinkTo(the_pool.release_threshold); }

cudaError_t cudaMallocFromPoolAsync(void** memory, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t /*stream*/) {
  const cudaError_t status = cudaMalloc(memory, bytes);
  if (status == cudaSuccess) pool->Take(bytes);
  return status;
}

// Unlike other work, this is strictest when it happens as early as it may.
cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  if (!host_device::HasPools()) return cudaErrorNotSupported;
  const auto release = [=] { the_pool.GiveBack(host_device::FreeOnDevice(memory)); };
  host_device::IsIdle(stream) ? release() : host_device::Enqueue(stream, release);
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** memory, size_t bytes) {
  char* pinned = new char[bytes];
  const std::lock_guard lock(Pinned().mutex);
  Pinned().allocations.sizes[pinned] = bytes;
  HostDeviceCounters().bytes_pinned += bytes;
  *memory = std::memset(pinned, 0xff, bytes);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
  const std::lock_guard lock(Pinned().mutex);
  HostDeviceCounters().bytes_pinned -= Pinned().allocations.Remove(memory);
  delete[] static_cast<char*>(memory);
  return cudaSuccess;
}

bool host_device::IsPinned(const void* memory, size_t bytes) {
  const std::lock_guard lock(Pinned().mutex);
  return Pinned().allocations.Hold(memory, bytes);
}
