#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <vector>

#include "framework/device_stream.h"
#include "kernels/cuda/runtime/fault.h"
#include "kernels/cuda/runtime/own_gpu.h"
#include "scull/op_context.h"

struct cublasContext;

namespace scull::cuda {

// Throws Error or OutOfMemory, saying what was being done, unless the call succeeded.
void Check(cudaError_t status, const char* doing);

class Stream final : public internal::DeviceStream {
 public:
  // The scratch memory that is taken while this lives serves later work again.
  class ScratchScope {
   public:
    explicit ScratchScope(Stream& stream) : stream_(stream), taken_(stream.scratch_taken_) {}
    ScratchScope(const ScratchScope&) = delete;
    ScratchScope& operator=(const ScratchScope&) = delete;
    ~ScratchScope() { stream_.scratch_taken_ = taken_; }

   private:
    Stream& stream_;
    size_t taken_;
  };

  explicit Stream(const internal::StreamOptions& options);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() override;

  cudaStream_t stream() const override { return stream_; }
  void* Allocate(size_t bytes) override;
  void Release(void* memory) noexcept override;
  void Copy(void* to, Device to_device, const void* from, Device from_device, size_t bytes) override;
  void StartDownload(void* to, const void* from, size_t bytes) override;
  void Synchronize() override;
  void BeginStep(size_t step) override;
  void Trim() override;
  std::string DeviceName() const override;

  const internal::StreamOptions& options() const { return options_; }
  void Zero(void* memory, size_t bytes);
  cublasContext* blas();
  // `pattern` is a string literal, as for Format.
  FaultSite ExpectFault(const char* pattern);

 private:
  struct Block {
    void* memory = nullptr;
    size_t bytes = 0;
    std::shared_ptr<void> charge{};  // Against max_memory.
  };

  struct Download {
    void* to;
    const std::byte* staged;
    size_t bytes;
  };

  void* TakeScratch(int64_t count, size_t element_size) override;
  void CopyToDevice(void* to, const void* from, size_t bytes) override;
  void QueueCopy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind);
  std::byte* TakeStaging(size_t bytes);  // Null if there is no room before the next wait.
  void Wait();                           // As Synchronize, but a fault stays for that to report.
  void ReleaseScratch();

  const internal::StreamOptions options_;
  cudaStream_t stream_ = cudaStreamPerThread;
  size_t step_ = 0;
  std::vector<Block> scratch_;
  size_t scratch_taken_ = 0;
  // These are made when first needed.
  cublasContext* blas_ = nullptr;
  unsigned* fault_claim_ = nullptr;
  FaultRecord* fault_ = nullptr;
  std::byte* staging_ = nullptr;
  size_t staging_taken_ = 0;
  std::vector<Download> downloads_;  // The next wait takes them out of the staging area.
};

inline Stream& StreamOf(const KernelContext& ctx) { return static_cast<Stream&>(ctx.cuda()); }

}  // namespace scull::cuda
