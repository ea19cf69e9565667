#pragma once

#include "scull/tensor.h"

// Elements whose dtype is only known at run time. Slow: for feeds, sizes and reports, not for kernels' loops.
namespace scull {

// Holds every value of every real dtype exactly.
using Number = long double;

inline bool IsReal(DType dtype) {
  return dtype != DType::kUnknown && dtype != DType::kComplex64 && dtype != DType::kComplex128;
}

// Whole numbers keep all their digits.
std::string SpellNumber(Number value);

Number ReadElement(const Tensor& tensor, int64_t index);

// Floats round to nearest; integers drop the fraction. Throws Error if an integer dtype has no room.
void StoreNumber(Number value, DType dtype, void* element);

// Floats are rounded, but never from finite to infinite. Any other value that would change is an Error.
Tensor ConvertTensor(const Tensor& tensor, DType dtype);

namespace internal {

// Whether the processors compute with it as it is.
inline bool IsPlain(DType dtype) {
  using enum DType;
  return dtype == kFloat32 || dtype == kFloat64 || dtype == kBool || dtype == kUInt8 || dtype == kInt8 ||
         dtype == kInt16 || dtype == kInt32 || dtype == kInt64;
}

}  // namespace internal
}  // namespace scull
