#pragma once

#include "scull/dtype.h"

namespace scull {

inline bool IsComplex(DType dtype) { return dtype == DType::kComplex64 || dtype == DType::kComplex128; }

// The dtype of the real and the imaginary part. Any other dtype is its own.
inline DType PartOf(DType dtype) {
  if (!IsComplex(dtype)) return dtype;
  return dtype == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64;
}

// For float32 or float64.
inline DType ComplexOf(DType part) {
  return part == DType::kFloat32 ? DType::kComplex64 : DType::kComplex128;
}

}  // namespace scull
