#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

constexpr int64_t kHighestRank = 8;
constexpr int64_t kKeepSize = -1;

int64_t TargetRank(const ShapeContext& ctx) {
  if (const Tensor* shape = ctx.OptionalInput("Shape")) return shape->size();
  const auto entries = ctx.Inputs("expand_shapes_tensor");
  return entries.empty() ? std::ssize(ctx.Ints("shape")) : std::ssize(entries);
}

// `from` is the axis of X, and negative for a new axis.
int64_t ExpandedSize(const Shape& x, int from, int64_t target, int axis) {
  SCULL_CHECK(target >= kKeepSize, "entry {} of the target is {}; it must be a size or -1", axis, target);
  if (target == kKeepSize) {
    SCULL_CHECK(from >= 0, "entry {} of the target is -1, but X {} has no size to keep on that new axis",
                axis, x);
    return x[from];
  }
  SCULL_CHECK(from < 0 || x[from] == 1 || Agree(x[from], target),
              "axis {} of X has size {} and cannot become {}; only a size of 1 expands", from, x[from],
              target);
  return target;
}

TensorType ResultType(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const int64_t rank = TargetRank(ctx);
  if (rank == kUnknownSize) return {};
  SCULL_CHECK(rank >= x.rank() && rank <= kHighestRank,
              "the target must have from {} (X's rank) to {} entries, but has {}", x.rank(), kHighestRank,
              rank);

  Shape shape = Shape::Filled(rank, kUnknownSize);
  const std::span<const int64_t> target = ctx.Ints("shape");
  // Beside a list of tensors, the attribute holds the sizes that were known when the program was written.
  const bool is_known = ctx.IsKnown("shape");
  const bool has_hints = !ctx.OptionalInput("Shape") && std::ssize(target) == rank;
  for (int axis = 0; axis < rank; ++axis) {
    if (is_known) {
      shape[axis] = ExpandedSize(x.shape(), axis - (shape.rank() - x.rank()), target[axis], axis);
    } else if (has_hints && target[axis] >= 0) {
      shape[axis] = target[axis];
    }
  }
  return {x.dtype(), shape, rank == x.rank() ? LodIfRowsKept(x, shape) : Lod()};
}

SCULL_REGISTER_OP(expand_v2)
    .Doc(
        "Broadcasts X to the target `shape`, of rank up to 8, with X aligned to the right. An entry of -1 "
        "keeps X's size. Out shares X's LoD if the rank and the number of rows stay.")
    .Input("X")
    .Output("Out")
    .Attr("shape", std::vector<int32_t>())
    .OverriddenBy("Shape")
    .OverriddenBy("expand_shapes_tensor", kList)
    .InferShape([](ShapeContext& ctx) { ctx.SetOutput("Out", ResultType(ctx)); })
    .GradOp(Gradient::kLinear)
    .Is(kMovesOnly)
    .InPir("expand");

}  // namespace
}  // namespace scull::operators
