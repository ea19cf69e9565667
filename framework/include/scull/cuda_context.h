#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

struct CUstream_st;

namespace scull {

// What a CUDA kernel computes with: its session's stream, and device memory that is kept from run to run.
// A kernel queues its work and returns. Its tensors lie on the device, except for the inputs that the shape
// rule reads. Shapes and LoDs are on the host.
class CudaContext {
 public:
  virtual CUstream_st* stream() const = 0;  // A cudaStream_t.

  // Uninitialized, aligned to 256 bytes, and valid for the work that this kernel queues.
  template <typename T>
  T* Scratch(int64_t count) {
    return static_cast<T*>(TakeScratch(count, sizeof(T)));
  }

  // A copy of a host table, such as a LoD's offsets, in scratch memory.
  template <typename T>
  const T* Upload(std::span<const T> table) {
    T* copy = Scratch<T>(std::ssize(table));
    CopyToDevice(copy, table.data(), table.size_bytes());
    return copy;
  }

 protected:
  ~CudaContext() = default;

  virtual void* TakeScratch(int64_t count, size_t element_size) = 0;
  virtual void CopyToDevice(void* to, const void* from, size_t bytes) = 0;
};

}  // namespace scull
