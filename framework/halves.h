#pragma once

#include "scull/tensor.h"

// float16 and bfloat16, which scull stores and converts, but does not compute in.
namespace scull {

inline bool IsHalf(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kBFloat16; }

// Converts the elements from `begin` to `end`. One of the tensors is float32, and the other is half. Ties
// round to even.
void ConvertHalves(const Tensor& from, Tensor& to, int64_t begin, int64_t end);

}  // namespace scull
