#pragma once

#include "kernels/cuda/launch.h"

namespace scull::cuda {

// Both dtypes are float32, float64, bool or an integer's. Throws Error otherwise.
void Cast(Stream& stream, const Tensor& from, DType dtype, void* to);

// The tensor's own elements, or a copy in scratch memory.
template <typename T>
const T* ElementsAs(Stream& stream, const Tensor& tensor) {
  if (tensor.dtype() == DTypeOf<T>()) return Elements<T>(tensor);
  T* copy = stream.Scratch<T>(tensor.size());
  Cast(stream, tensor, DTypeOf<T>(), copy);
  return copy;
}

}  // namespace scull::cuda
