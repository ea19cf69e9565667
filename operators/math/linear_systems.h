#pragma once

#include "operators/broadcasting.h"
#include "scull/op_context.h"

namespace scull {

// The equations X · Out = Y, for stacks of matrices that broadcast.
struct LinearSystems {
  Shape x_batch;  // These three have one rank.
  Shape y_batch;
  Shape batch;
  Shape result;
};

// With `has_vectors`, the right sides are vectors. Throws Error if the shapes do not fit.
inline LinearSystems ReadLinearSystems(const OpContext& ctx, bool has_vectors) {
  const Shape& x = ctx.Input("X").shape();
  const Shape& y = ctx.Input("Y").shape();
  const int rows_axis = y.rank() - (has_vectors ? 1 : 2);
  SCULL_CHECK(rows_axis >= 0 && Agree(y[rows_axis], x.back()),
              "Y must have a row for each equation of X {}, but has shape {}", x, y);
  const auto [x_batch, y_batch] = AlignOperands(x.Slice(0, x.rank() - 2), y.Slice(0, rows_axis), -1);
  const Shape batch = Broadcast(x_batch, y_batch);
  return {x_batch, y_batch, batch, Shape(batch).Append(y.Slice(rows_axis, y.rank()))};
}

// How `solve` tells that its right sides are vectors.
inline bool MayHoldVectors(const Shape& x, const Shape& y) {
  return y.rank() == 1 || Agree(y, x.Slice(0, x.rank() - 1));
}

}  // namespace scull
