#pragma once

#include "framework/elements.h"
#include "kernels/wrapping.h"
#include "scull/op_context.h"

namespace scull {

// What the op scale computes: (x + before) * scale + after.
template <typename T>
struct AffineMap {
  explicit AffineMap(const OpContext& ctx) : scale(Convert(ctx.Float("scale"))) {
    (ctx.Bool("bias_after_scale") ? after : before) = Convert(ctx.Float("bias"));
  }

  constexpr T operator()(T x) const {
    return WrappingAdd(WrappingMultiply(WrappingAdd(x, before), scale), after);
  }

  static T Convert(double value) {
    if constexpr (std::is_integral_v<T>) {
      int64_t whole = 0;
      StoreNumber(value, DType::kInt64, &whole);
      return static_cast<T>(whole);
    } else {
      return static_cast<T>(value);
    }
  }

  T scale;
  // Adding -0 changes nothing, not even the sign of a zero.
  T before = static_cast<T>(-0.0);
  T after = static_cast<T>(-0.0);
};

}  // namespace scull
