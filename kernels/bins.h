#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/shared.h"
#include "scull/op_context.h"

namespace scull {

inline constexpr char kRangeTooWide[] = "the range from {} to {} is too wide to cut into {} bins";

// The equal parts of a histogram's range.
template <typename Real>
struct Bins {
  Bins(const OpContext& ctx, bool of_integers)
      : low(static_cast<Real>(of_integers ? std::trunc(ctx.Float("min")) : ctx.Float("min"))),
        high(static_cast<Real>(of_integers ? std::trunc(ctx.Float("max")) : ctx.Float("max"))),
        count(ctx.Int("bins")) {}

  constexpr bool follows_data() const { return low == high; }
  SCULL_SHARED bool can_be_cut() const { return std::isfinite((high - low) * static_cast<Real>(count)); }
  constexpr double width() const { return static_cast<double>((high - low) / static_cast<Real>(count)); }

  // Without data, `least` exceeds `most`.
  SCULL_SHARED void Cover(Real least, Real most) {
    const Real centre = least == most ? least : 0;
    const Real margin = std::max<Real>(1, std::abs(centre) * std::numeric_limits<Real>::epsilon());
    low = least < most ? least : centre - margin;
    high = least < most ? most : centre + margin;
  }

  // It is -1 outside the range.
  constexpr int64_t Of(Real value) const {
    if (!(value >= low && value <= high)) return -1;
    return std::min(static_cast<int64_t>((value - low) * static_cast<Real>(count) / (high - low)), count - 1);
  }

  Real low;
  Real high;
  int64_t count;
};

}  // namespace scull
