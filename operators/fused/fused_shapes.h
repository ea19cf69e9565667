#pragma once

#include "scull/op_context.h"

namespace scull {

// Of private_linear's product, before any Residual.
inline Shape LinearShape(const OpContext& ctx) {
  const Shape& x = ctx.Input("X").shape();
  const Shape& y = ctx.Input("Y").shape();
  const int64_t kept = ctx.Int("x_num_col_dims") > 0 ? ctx.Int("x_num_col_dims") : x.rank() - 1;
  SCULL_CHECK(kept >= 0 && kept < x.rank(), "X has too few axes");
  const int64_t columns = x.Count(static_cast<int>(kept), x.rank());
  const int64_t depth = y[ctx.Bool("@transposed") ? 1 : 0];
  SCULL_CHECK(Agree(columns, depth), "the matrices do not fit: X's has {} columns, but Y's has {} rows",
              columns, depth);
  return x.Slice(0, static_cast<int>(kept)).Append(y[ctx.Bool("@transposed") ? 0 : 1]);
}

}  // namespace scull
