#pragma once

#include "kernels/cuda/tensors.h"

namespace scull::cuda {

// Both dtypes are float32, float64, bool, an integer's or complex. Throws Error otherwise.
void Cast(Stream& stream, const Tensor& from, DType dtype, void* to);

// The tensor's own elements, or a copy in scratch memory.
template <typename T>
const T* ElementsAs(Stream& stream, const Tensor& tensor) {
  if (tensor.dtype() == DTypeOf<T>()) return Elements<T>(tensor);
  T* copy = stream.Scratch<T>(tensor.size());
  Cast(stream, tensor, DTypeOf<T>(), copy);
  return copy;
}

// The reverse: a result that was computed in another dtype goes into its tensor.
template <typename T>
void CastInto(Stream& stream, const T* elements, const Tensor& to) {
  Cast(stream, OnDevice(DTypeOf<T>(), to.shape(), elements), to.dtype(), Elements<std::byte>(to));
}

}  // namespace scull::cuda
