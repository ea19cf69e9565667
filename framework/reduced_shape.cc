#include "framework/reduced_shape.h"

#include <bitset>

namespace scull {
namespace {

using Axes = std::bitset<Shape::kMaxRank>;

ReducedShape Reduce(const Shape& x, const Axes& axes, bool keeps_rank) {
  ReducedShape reduced;
  Shape dropped;
  for (int axis = 0; axis < x.rank(); ++axis) {
    reduced.kept.Append(axes[axis] ? 1 : x[axis]);
    (axes[axis] ? dropped : reduced.result).Append(x[axis]);
  }
  if (keeps_rank) reduced.result = reduced.kept;
  reduced.terms = dropped.Count();
  return reduced;
}

}  // namespace

ReducedShape ReadReduction(const OpContext& ctx) {
  const Shape& x = ctx.Input("X").shape();
  if (ctx.Bool("reduce_all") || ctx.Ints("dim").empty()) return Reduce(x, Axes().set(), ctx.Bool("keep_dim"));
  Axes axes;
  for (const int64_t listed : ctx.Ints("dim")) {
    const int axis = x.rank() == 0 && (listed == 0 || listed == -1) ? 0 : x.ResolveAxis(listed);
    SCULL_CHECK(!axes[axis], "dim lists axis {} twice", axis);
    axes.set(axis);
  }
  return Reduce(x, axes, ctx.Bool("keep_dim"));
}

ReducedShape ReadFullReduction(const OpContext& ctx) {
  return Reduce(ctx.Input("X").shape(), Axes().set(), /*keeps_rank=*/false);
}

}  // namespace scull
