#pragma once

#include <cuda_runtime.h>

#include <mutex>
#include <unordered_map>

namespace scull::cuda {

// The device memory of all streams, in their order. It comes from a pool of scull's own, because the GPU's
// default pool returns idle memory at each wait, and its settings are the host's. Any thread may use it, once
// scull's GPU is current there.
class Allocator {
 public:
  static Allocator& Shared();

  void* Allocate(size_t bytes, cudaStream_t stream);
  // Work that is queued on the stream may still use the memory.
  void Release(void* memory, cudaStream_t stream) noexcept;
  // Gives idle memory back to the driver. That includes what a stream has released, once the host has waited
  // for it.
  void Trim() noexcept;

 private:
  Allocator();

  void NoteAllocation(void* memory, size_t bytes);
  // Returns whether too much is idle now.
  bool NoteRelease(void* memory);

  cudaMemPool_t pool_ = nullptr;  // Null on a GPU without pools, as some virtual ones are.
  std::mutex mutex_;
  std::unordered_map<void*, size_t> sizes_;
  size_t idle_bytes_ = 0;  // An estimate: it takes any idle memory to serve for any request.
};

}  // namespace scull::cuda
