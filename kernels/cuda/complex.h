#pragma once

#include <cuda/std/complex>

#include "kernels/complex_kernels.h"
#include "kernels/cuda/tensors.h"

namespace scull::cuda {

// The arithmetic of std::complex does not run on a GPU.
template <typename T>
using Complex = ::cuda::std::complex<T>;

// T is the type of the parts.
template <typename T>
Complex<T>* ComplexElements(const Tensor& tensor) {
  SCULL_CHECK(tensor.dtype() == ComplexOf(DTypeOf<T>()), "a tensor of {} was read as {}", tensor.dtype(),
              ComplexOf(DTypeOf<T>()));
  return reinterpret_cast<Complex<T>*>(Elements<std::byte>(tensor));
}

}  // namespace scull::cuda
