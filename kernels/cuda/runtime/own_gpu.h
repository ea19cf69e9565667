#pragma once

#include <cuda_runtime.h>

namespace scull::cuda {

// The number of the GPU that this process uses. The first stream has settled it.
int OwnGpu();

// Streams, launches and cuBLAS go by the calling thread's current GPU, which the host may have set to
// another. While this lives, that is scull's. If CUDA refuses, the call that follows reports it.
class OnOwnGpu {
 public:
  OnOwnGpu() {
    if (cudaGetDevice(&outer_) == cudaSuccess && outer_ != own_) cudaSetDevice(own_);
  }
  OnOwnGpu(const OnOwnGpu&) = delete;
  OnOwnGpu& operator=(const OnOwnGpu&) = delete;
  ~OnOwnGpu() {
    if (outer_ != own_) cudaSetDevice(outer_);
  }

 private:
  const int own_ = OwnGpu();
  int outer_ = own_;
};

}  // namespace scull::cuda
