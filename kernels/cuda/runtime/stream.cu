#include "kernels/cuda/runtime/stream.h"

#include <cstring>
#include <new>
#include <utility>

#include "framework/memory_budget.h"
#include "kernels/cuda/runtime/allocator.h"
#include "kernels/cuda/runtime/blas.h"

namespace scull::cuda {
namespace {

// A copy from or to ordinary host memory makes the host wait for the stream. Small ones, such as the tables
// that kernels upload, pass through this much pinned memory instead.
constexpr size_t kStagingBytes = size_t{4} << 20;

[[maybe_unused]] const bool is_registered =
    (internal::RegisterCudaBackend([](const internal::StreamOptions& options) {
       return std::shared_ptr<internal::DeviceStream>(std::make_shared<Stream>(options));
     }),
     true);

int CountGpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  SCULL_CHECK(status != cudaErrorInsufficientDriver && status != cudaErrorStubLibrary,
              "cannot use CUDA: there is no NVIDIA driver, or it is too old for CUDA {}",
              CUDART_VERSION / 1000);
  SCULL_CHECK(status != cudaErrorNoDevice,
              "cannot use CUDA: there is no GPU, or CUDA_VISIBLE_DEVICES hides it");
  Check(status, "looking for a GPU");
  return count;
}

void* Pin(size_t bytes) {
  const OnOwnGpu gpu;
  void* memory = nullptr;
  Check(cudaMallocHost(&memory, bytes), "pinning host memory");
  return memory;
}

}  // namespace

int OwnGpu() {
  static const int gpu = internal::ChosenGpu();
  return gpu;
}

void Check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or a later call would report it again.
  if (status == cudaErrorMemoryAllocation)
    throw OutOfMemory(Format("CUDA ran out of memory while {}", doing));
  Fail("CUDA failed while {}: {}", doing, cudaGetErrorString(status));
}

Stream::Stream(const internal::StreamOptions& options) : options_(options) {
  internal::ClaimGpu(CountGpus());
  const OnOwnGpu gpu;
  if (options.borrowed != nullptr) stream_ = options.borrowed;
  if (options.is_per_thread || options.borrowed != nullptr) return;
  // A blocking stream follows the legacy default stream, where a caller may still be filling a feed.
  Check(cudaStreamCreateWithFlags(&stream_, cudaStreamDefault), "making a stream");
}

Stream::~Stream() {
  if (options_.is_per_thread) return;
  const OnOwnGpu gpu;
  ReleaseScratch();
  Release(fault_claim_);
  // A static Session may outlive CUDA itself, and cuBLAS would then crash.
  if (cudaStreamSynchronize(stream_) == cudaErrorCudartUnloading) return;
  if (blas_ != nullptr) cublasDestroy(blas_);
  if (staging_ != nullptr) cudaFreeHost(staging_);
  if (fault_ != nullptr) cudaFreeHost(fault_);
  if (options_.borrowed == nullptr) cudaStreamDestroy(stream_);
  cudaGetLastError();
}

void* Stream::Allocate(size_t bytes) {
  const OnOwnGpu gpu;
  return Allocator::Shared().Allocate(bytes, stream_);
}

void Stream::Release(void* memory) noexcept {
  if (memory == nullptr) return;
  const OnOwnGpu gpu;
  Allocator::Shared().Release(memory, stream_);
}

void Stream::Copy(void* to, Device to_device, const void* from, Device from_device, size_t bytes) {
  if (bytes == 0) return;
  if (from_device == Device::kCpu) return CopyToDevice(to, from, bytes);
  if (to_device == Device::kCuda) return QueueCopy(to, from, bytes, cudaMemcpyDeviceToDevice);
  StartDownload(to, from, bytes);
  Synchronize();
}

void Stream::StartDownload(void* to, const void* from, size_t bytes) {
  std::byte* staged = TakeStaging(bytes);
  QueueCopy(staged == nullptr ? to : staged, from, bytes, cudaMemcpyDeviceToHost);
  if (staged != nullptr) downloads_.push_back({to, staged, bytes});
}

void Stream::Synchronize() {
  Wait();
  if (fault_ == nullptr || fault_->pattern == nullptr) return;
  const FaultRecord fault = std::exchange(*fault_, {});
  Zero(fault_claim_, sizeof *fault_claim_);
  const auto spell = [&](int index) {
    const FaultValue& value = fault.values[index];
    return value.is_real ? Format("{}", value.real) : Format("{}", value.whole);
  };
  throw internal::DeviceFault(Format(fault.pattern, spell(0), spell(1), spell(2), spell(3)), fault.step);
}

void Stream::BeginStep(size_t step) {
  step_ = step;
  scratch_taken_ = 0;
}

void Stream::Trim() {
  ReleaseScratch();
  Synchronize();
  const OnOwnGpu gpu;
  Allocator::Shared().Trim();
}

std::string Stream::DeviceName() const {
  cudaDeviceProp properties{};
  Check(cudaGetDeviceProperties(&properties, OwnGpu()), "asking for the GPU's name");
  return properties.name;
}

void Stream::Zero(void* memory, size_t bytes) {
  const OnOwnGpu gpu;
  if (bytes > 0) Check(cudaMemsetAsync(memory, 0, bytes, stream_), "clearing memory");
}

cublasContext* Stream::blas() {
  if (blas_ != nullptr) return blas_;
  const OnOwnGpu gpu;
  cublasHandle_t made = nullptr;
  CheckBlas(cublasCreate(&made), "starting");
  std::unique_ptr<cublasContext, decltype(&cublasDestroy)> handle(made, cublasDestroy);
  CheckBlas(cublasSetStream(made, stream_), "starting");
  return blas_ = handle.release();
}

FaultSite Stream::ExpectFault(const char* pattern) {
  if (fault_claim_ == nullptr) fault_claim_ = static_cast<unsigned*>(Allocate(sizeof *fault_claim_));
  if (fault_ == nullptr) {
    Zero(fault_claim_, sizeof *fault_claim_);
    fault_ = new (Pin(sizeof(FaultRecord))) FaultRecord{};
  }
  return {fault_claim_, fault_, pattern, step_};
}

void* Stream::TakeScratch(int64_t count, size_t element_size) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, element_size, &bytes))
    throw OutOfMemory(
        Format("out of device memory: cannot allocate {} elements of {} bytes", count, element_size));
  if (scratch_taken_ == scratch_.size()) scratch_.emplace_back();
  Block& block = scratch_[scratch_taken_++];
  if (block.memory == nullptr || block.bytes < bytes) {
    Release(std::exchange(block, {}).memory);
    internal::MemoryBudget* budget = internal::MemoryBudget::OfThisThread();
    std::shared_ptr<void> charge = budget == nullptr ? nullptr : budget->Charge(bytes);
    block = {Allocate(bytes), bytes, std::move(charge)};
  }
  return block.memory;
}

void Stream::CopyToDevice(void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
  std::byte* staged = TakeStaging(bytes);
  QueueCopy(to, staged == nullptr ? from : std::memcpy(staged, from, bytes), bytes, cudaMemcpyHostToDevice);
  if (staged == nullptr) Wait();  // Until then, CUDA may still read the source.
}

void Stream::QueueCopy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  const OnOwnGpu gpu;
  Check(cudaMemcpyAsync(to, from, bytes, kind, stream_), "copying");
}

std::byte* Stream::TakeStaging(size_t bytes) {
  if (!options_.stages_copies || bytes > kStagingBytes - staging_taken_) return nullptr;
  if (staging_ == nullptr) staging_ = static_cast<std::byte*>(Pin(kStagingBytes));
  return staging_ + std::exchange(staging_taken_, staging_taken_ + bytes);
}

void Stream::Wait() {
  const OnOwnGpu gpu;
  const cudaError_t status = cudaStreamSynchronize(stream_);
  for (const Download& download : downloads_) std::memcpy(download.to, download.staged, download.bytes);
  downloads_.clear();
  staging_taken_ = 0;
  Check(status, "running kernels");
}

void Stream::ReleaseScratch() {
  for (const Block& block : scratch_) Release(block.memory);
  scratch_.clear();
  scratch_taken_ = 0;
}

}  // namespace scull::cuda
