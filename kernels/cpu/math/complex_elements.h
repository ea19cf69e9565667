#pragma once

#include <complex>

#include "framework/elements.h"
#include "kernels/complex_kernels.h"
#include "operators/complex_dtypes.h"

namespace scull::cpu {

// T is the type of the parts.
template <typename T>
std::complex<T>* ComplexData(const Tensor& tensor) {
  SCULL_CHECK(tensor.dtype() == ComplexOf(DTypeOf<T>()), "a tensor of {} was read as {}", tensor.dtype(),
              ComplexOf(DTypeOf<T>()));
  return reinterpret_cast<std::complex<T>*>(const_cast<std::byte*>(tensor.bytes()));
}

// The same memory as real numbers, of shape [elements, 2].
Tensor PartsOf(const Tensor& complex);

// Copies the real parts if `part` is 0, and the imaginary ones if it is 1.
void TakePart(CpuContext& cpu, const Tensor& complex, int part, Tensor& out);

// FillTensor and CastTensor, for complex dtypes too. A cast to a real dtype drops the imaginary parts.
void FillRealOrComplex(CpuContext& cpu, Number value, Tensor& out);
void CastRealOrComplex(CpuContext& cpu, const Tensor& from, Tensor& to);

}  // namespace scull::cpu
