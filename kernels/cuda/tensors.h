#pragma once

#include "kernels/cuda/launch.h"
#include "operators/complex_dtypes.h"

// Optional, scratch and cleared tensors.
namespace scull::cuda {

// Null if the input is absent.
template <typename T>
const T* OptionalIn(const KernelContext& ctx, Name slot) {
  return ctx.OptionalInput(slot) == nullptr ? nullptr : In<T>(ctx, slot);
}

inline Tensor OnDevice(DType dtype, const Shape& shape, const void* elements) {
  return Tensor::Wrap({dtype, shape}, const_cast<void*>(elements), nullptr, Device::kCuda);
}

// The same memory as real numbers, which lie along a further axis.
inline Tensor PartsOf(const Tensor& complex) {
  return OnDevice(PartOf(complex.dtype()), {complex.size(), 2}, Elements<std::byte>(complex));
}

inline Tensor ScratchTensor(Stream& stream, DType dtype, const Shape& shape) {
  return OnDevice(dtype, shape,
                  stream.Scratch<std::byte>(shape.Count() * static_cast<int64_t>(SizeOf(dtype))));
}

// A copy in scratch memory of a tensor on the host.
inline Tensor Uploaded(Stream& stream, const Tensor& tensor) {
  return OnDevice(tensor.dtype(), tensor.shape(),
                  stream.Upload<std::byte>({tensor.bytes(), tensor.byte_size()}));
}

template <typename T>
T* ScratchZeros(Stream& stream, int64_t count) {
  T* zeros = stream.Scratch<T>(count);
  stream.Zero(zeros, count * sizeof(T));
  return zeros;
}

inline void Clear(Stream& stream, const Tensor& tensor) {
  stream.Zero(Elements<std::byte>(tensor), tensor.byte_size());
}

inline void ClearWanted(const KernelContext& ctx, std::initializer_list<Name> slots) {
  for (const Name slot : slots) {
    if (const Tensor* output = ctx.OptionalOutput(slot)) Clear(StreamOf(ctx), *output);
  }
}

}  // namespace scull::cuda
