#pragma once

#include <algorithm>

#include "kernels/cuda/runtime/stream.h"
#include "kernels/divisor.h"
#include "scull/kernel.h"

// What every CUDA kernel is written with: its tensors, and a function that runs once for each index.
namespace scull::cuda {

constexpr int64_t DivideRoundingUp(int64_t dividend, int64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

// Unlike std::isnan, it takes integers on the device too.
template <typename T>
constexpr bool IsNan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

struct Grid {
  int64_t blocks;
  unsigned threads;  // In each block.
  int64_t shared_bytes = 0;
};

// A huge grid is cut short, so the kernel must stride over its work.
template <typename Kernel, typename... Arguments>
void Launch(Stream& stream, const Grid& grid, Kernel kernel, const Arguments&... arguments) {
  constexpr int64_t kMostBlocks = 1 << 20;
  if (grid.blocks <= 0) return;
  const OnOwnGpu gpu;
  cudaLaunchConfig_t launch{};
  launch.gridDim = dim3(static_cast<unsigned>(std::min(grid.blocks, kMostBlocks)));
  launch.blockDim = dim3(grid.threads);
  launch.dynamicSmemBytes = grid.shared_bytes;
  launch.stream = stream.stream();
  Check(cudaLaunchKernelEx(&launch, kernel, arguments...), "launching a kernel");
}

inline constexpr int kWarpSize = 32;
inline constexpr int kBlockSize = 256;

template <typename Body>
__global__ void RunForEach(int64_t count, const __grid_constant__ Body body) {
  const int64_t threads = int64_t{gridDim.x} * blockDim.x;
#pragma unroll 1  // It seldom turns twice, and unrolling would cost each thread a division.
  for (int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += threads) body(i);
}

// Queues body(i) for each i in [0, count), in no particular order.
template <typename Body>
void ForEach(Stream& stream, int64_t count, const Body& body) {
  Launch(stream, {DivideRoundingUp(count, kBlockSize), kBlockSize}, RunForEach<Body>, count, body);
}

inline constexpr int kLoadsAtOnce = 4;

// A load past the end repeats the first, as a branch around it would make each load wait for the last.
template <typename Load, typename Store>
__device__ void LoadAndStoreBatch(int64_t first, int step, int64_t end, const Load& load,
                                  const Store& store) {
  decltype(load(first)) values[kLoadsAtOnce];
#pragma unroll
  for (int i = 0; i < kLoadsAtOnce; ++i) values[i] = load(first + i * step < end ? first + i * step : first);
#pragma unroll
  for (int i = 0; i < kLoadsAtOnce; ++i) {
    if (first + i * step < end) store(first + i * step, values[i]);
  }
}

// Queues store(i, load(i)) for each i in [0, count). A thread makes several loads before its first store:
// with one narrow load each, the threads of a GPU cannot keep its memory busy.
template <typename Load, typename Store>
void LoadAndStore(Stream& stream, int64_t count, const Load& load, const Store& store) {
  const int64_t threads = DivideRoundingUp(count, kBlockSize * kLoadsAtOnce) * kBlockSize;
  ForEach(stream, threads, [=] __device__(uint64_t thread) {
    const auto first =
        static_cast<int64_t>(thread / kBlockSize * kBlockSize * kLoadsAtOnce + thread % kBlockSize);
    if (first < count) LoadAndStoreBatch(first, kBlockSize, count, load, store);
  });
}

// Queues out[i] = value_of(i) for each i in [0, count).
template <typename T, typename ValueOf>
void Tabulate(Stream& stream, int64_t count, T* out, const ValueOf& value_of) {
  LoadAndStore(stream, count, value_of, [=] __device__(int64_t i, T value) { out[i] = value; });
}

// A tensor's elements. With std::byte, it may have any dtype.
template <typename T>
T* Elements(const Tensor& tensor) {
  SCULL_CHECK(tensor.device() == Device::kCuda, "a CUDA kernel was given a tensor that lies on the host");
  if constexpr (std::is_same_v<T, std::byte>) {
    return const_cast<std::byte*>(tensor.bytes());
  } else {
    return const_cast<T*>(tensor.data<T>());
  }
}

template <typename T>
const T* In(const KernelContext& ctx, Name slot) {
  return Elements<T>(ctx.Input(slot));
}

// Null if the output is not wanted.
template <typename T>
T* Out(const KernelContext& ctx, Name slot) {
  const Tensor* tensor = ctx.OptionalOutput(slot);
  return tensor == nullptr ? nullptr : Elements<T>(*tensor);
}

// A tensor of int32 or int64, such as ids or labels.
class Integers {
 public:
  explicit Integers(const Tensor& tensor)
      : elements_(Elements<std::byte>(tensor)), is_wide_(tensor.dtype() == DType::kInt64) {}

  __device__ int64_t operator[](int64_t index) const {
    return is_wide_ ? static_cast<const int64_t*>(elements_)[index]
                    : static_cast<const int32_t*>(elements_)[index];
  }

 private:
  const void* elements_;
  bool is_wide_;
};

}  // namespace scull::cuda
