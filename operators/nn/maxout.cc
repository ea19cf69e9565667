#include "framework/compose.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  CheckRank(ctx, "X", 4);
  Shape shape = ctx.Input("X").shape();
  const int64_t axis = ctx.Int("axis");
  SCULL_CHECK(axis == 1 || axis == 3 || axis == -1, "axis must be 1, 3 or -1, but is {}", axis);
  const int64_t groups = ctx.Int("groups");
  int64_t& channels = shape[shape.ResolveAxis(axis)];
  SCULL_CHECK(groups > 0 && (channels == kUnknownSize || channels % groups == 0),
              "X's {} channels do not divide into runs of {}", channels, groups);
  if (channels != kUnknownSize) channels /= groups;
  ctx.SetOutput("Out", {ctx.Input("X").dtype(), shape});
}

void Lower(Builder& b) {
  const int axis = b.Int("axis") == 1 ? 1 : 3;
  const Value shape = ShapeOf(b["X"]);
  const Value groups = Sizes(b, {b.Int("groups")});
  std::vector sizes{Slice(shape, 0, 0, axis), SizeOf(b["X"], axis) / groups, groups};
  if (axis == 1) sizes.push_back(Slice(shape, 0, 2, 4));
  b.Set("Out", Apply("reduce_max", Reshape(b["X"], Concat(sizes)), {{"dim", Axes{axis + 1}}}));
}

SCULL_REGISTER_OP(maxout)
    .Doc("The largest in each run of `groups` channels of the images X. The channels are axis 1 or the last.")
    .Input("X")
    .Output("Out")
    .RequiredAttr("groups", AttrType::kInt)
    .Attr("axis", 1)
    .InferShape(Infer)
    .LowersTo(Lower)
    .InPir();

}  // namespace
}  // namespace scull::operators
