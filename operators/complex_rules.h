#pragma once

#include "operators/complex_dtypes.h"
#include "scull/op_context.h"

// Checks of the input X, for the shape rules of ops that make or take complex numbers.
namespace scull::operators {

inline const Tensor& ComplexX(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  SCULL_CHECK(IsComplex(x.dtype()), "X must be complex64 or complex128, but is {}", x.dtype());
  return x;
}

inline const Tensor& RealX(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  SCULL_CHECK(x.dtype() == DType::kFloat32 || x.dtype() == DType::kFloat64,
              "X must be float32 or float64, but is {}", x.dtype());
  return x;
}

}  // namespace scull::operators
