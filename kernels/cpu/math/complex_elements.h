#pragma once

#include <complex>

#include "framework/elements.h"
#include "operators/complex_dtypes.h"
#include "scull/kernel.h"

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

// Registers a function template for complex64 and complex128. Its parameter is the type of the parts.
// NOLINTBEGIN(bugprone-macro-parentheses): a template's name cannot stand in parentheses.
#define SCULL_REGISTER_COMPLEX_KERNEL(op, function)     \
  SCULL_INTERNAL_KERNEL(op, ::scull::Device::kCpu)      \
      .For(::scull::DType::kComplex64, function<float>) \
      .For(::scull::DType::kComplex128, function<double>)
// NOLINTEND(bugprone-macro-parentheses)
