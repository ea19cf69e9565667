#pragma once

#include <cuda/std/complex>

#include "kernels/complex_kernels.h"
#include "kernels/cuda/tensors.h"

namespace scull::cuda {

// The arithmetic of std::complex does not run on a GPU.
template <typename T>
using Complex = ::cuda::std::complex<T>;

// An element of a tensor. Wrapped memory may be aligned only as its parts are, which Complex does not allow.
template <typename T>
struct StoredComplex {
  __device__ static StoredComplex Of(const Complex<T>& value) { return {value.real(), value.imag()}; }
  __device__ Complex<T> value() const { return {real, imaginary}; }

  T real;
  T imaginary;
};

// T is the type of the parts.
template <typename T>
StoredComplex<T>* ComplexElements(const Tensor& tensor) {
  SCULL_CHECK(tensor.dtype() == ComplexOf(DTypeOf<T>()), "a tensor of {} was read as {}", tensor.dtype(),
              ComplexOf(DTypeOf<T>()));
  return reinterpret_cast<StoredComplex<T>*>(Elements<std::byte>(tensor));
}

}  // namespace scull::cuda
