#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "scull/dtype.h"
#include "scull/error.h"

namespace scull::internal {

// Calls visit(float{}) or visit(double{}).
template <typename Visitor>
void VisitGradientType(DType dtype, const Visitor& visit) {
  SCULL_CHECK(dtype == DType::kFloat32 || dtype == DType::kFloat64,
              "a gradient must be float32 or float64, not {}", dtype);
  dtype == DType::kFloat32 ? visit(float{}) : visit(double{});
}

// A factor of 0 gives zeros even for NaN, which is the gradient of a mean of nothing.
inline void ScaledCopy(DType dtype, const std::byte* from, int64_t count, double factor, std::byte* to) {
  VisitGradientType(dtype, [&]<typename T>(T) {
    const auto* first = reinterpret_cast<const T*>(from);
    if (factor == 0) {
      std::fill_n(reinterpret_cast<T*>(to), count, T{0});
    } else {
      std::transform(first, first + count, reinterpret_cast<T*>(to),
                     [by = static_cast<T>(factor)](T value) { return value * by; });
    }
  });
}

}  // namespace scull::internal
