#include "operators/math/reduced_shape.h"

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

ReducedShape ReduceListed(const OpContext& ctx, Name attribute, std::span<const int64_t> list, bool takes_all,
                          bool keeps_rank) {
  const Shape& x = ctx.Input("X").shape();
  if (takes_all || list.empty()) return Reduce(x, Axes().set(), keeps_rank);
  Axes axes;
  for (const int64_t listed : list) {
    const int axis = x.rank() == 0 && (listed == 0 || listed == -1) ? 0 : x.ResolveAxis(listed);
    SCULL_CHECK(!axes[axis], "{} lists axis {} twice", attribute.text(), axis);
    axes.set(axis);
  }
  return Reduce(x, axes, keeps_rank);
}

}  // namespace

ReducedShape ReadReduction(const OpContext& ctx) {
  return ReduceListed(ctx, "dim", ctx.Ints("dim"), ctx.Bool("reduce_all"), ctx.Bool("keep_dim"));
}

ReducedShape ReadLogsumexp(const OpContext& ctx) {
  return ReduceListed(ctx, "axis", ctx.Ints("axis"), ctx.Bool("reduce_all"), ctx.Bool("keepdim"));
}

ReducedShape ReadPNorm(const OpContext& ctx) {
  return ReduceListed(ctx, "axis", std::array{ctx.Int("axis")}, ctx.Bool("asvector"), ctx.Bool("keepdim"));
}

ReducedShape ReadLanes(const OpContext& ctx) {
  return ReduceListed(ctx, "axis", std::array{ctx.Int("axis")}, /*takes_all=*/false, /*keeps_rank=*/true);
}

}  // namespace scull
