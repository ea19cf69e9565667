#include <bitset>
#include <optional>

#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

// Empty if, before a run, not even the rank is known.
using ResultRule = std::optional<Shape> (*)(const ShapeContext&);

std::optional<Shape> OfUnknownSizes(int64_t entries, int64_t further_axes) {
  if (entries == kUnknownSize) return std::nullopt;
  return Shape::Filled(entries + further_axes, kUnknownSize);
}

Shape WithoutZeros(Shape shape) {
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = shape[axis] == 0 ? 1 : shape[axis];
  return shape;
}

std::optional<Shape> Reshaped(const ShapeContext& ctx) {
  if (!ctx.IsKnown("shape")) {
    const auto entries = ctx.Inputs("ShapeTensor");
    return OfUnknownSizes(entries.empty() ? ctx.Input("Shape").size() : std::ssize(entries), 0);
  }
  const Shape& x = ctx.Input("X").shape();
  const Shape target(ctx.Ints("shape"));
  const int64_t open_axis = std::ranges::find(target, -1) - target.begin();
  const bool is_open = open_axis < target.rank();
  // Paddle 2 keeps the sizes of an empty X too, which works if one of them is 0.
  bool keeps_sizes = is_open || x.Count() != 0;
  for (int axis = 0; axis < target.rank(); ++axis)
    keeps_sizes |= target[axis] == 0 && (axis >= x.rank() || x[axis] == 0);
  Shape shape = target;
  for (int axis = 0; axis < target.rank(); ++axis) {
    SCULL_CHECK(target[axis] >= 0 || axis == open_axis,
                "the target {} may have one -1, and no other negative entry", target);
    if (target[axis] != 0 || !keeps_sizes || (x.Count() == 0 && !is_open && axis >= x.rank())) continue;
    if (x.Count() == kUnknownSize && !is_open) {
      shape[axis] = kUnknownSize;  // X may turn out to be empty.
      continue;
    }
    SCULL_CHECK(axis < x.rank(), "entry {} of the target {} is 0, but X {} has no size there to keep", axis,
                target, x);
    shape[axis] = x[axis];
  }
  if (x.Count() == kUnknownSize) return shape;
  if (is_open) {
    shape[static_cast<int>(open_axis)] = 1;
    // If the target keeps every size of 0, the other sizes tell, as in Paddle 3.
    const bool keeps_zeros = std::ranges::count(shape, 0) == std::ranges::count(x, 0);
    const Shape from = keeps_zeros ? WithoutZeros(x) : x;
    const Shape to = keeps_zeros ? WithoutZeros(shape) : shape;
    SCULL_CHECK(to.Count() > 0 && (x.Count() > 0 || from.Count() % to.Count() == 0),
                "beside a size of 0, the -1 in the target {} could be any size", target);
    shape[static_cast<int>(open_axis)] = from.Count() / to.Count();
  }
  SCULL_CHECK(shape.Count() == x.Count(), "the {} elements of X {} do not fill the target {}", x.Count(), x,
              target);
  return shape;
}

std::optional<Shape> Squeezed(const ShapeContext& ctx) {
  if (!ctx.IsKnown("axes")) return std::nullopt;
  const Shape& x = ctx.Input("X").shape();
  std::bitset<Shape::kMaxRank> listed;
  if (ctx.Ints("axes").empty()) listed.set();
  for (const int64_t axis : ctx.Ints("axes"))
    listed.set(x.rank() == 0 && (axis == 0 || axis == -1) ? 0 : x.ResolveAxis(axis));
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (listed[axis] && x[axis] == kUnknownSize) return std::nullopt;
    if (!listed[axis] || x[axis] != 1) shape.Append(x[axis]);
  }
  return shape;
}

std::optional<Shape> Unsqueezed(const ShapeContext& ctx) {
  Shape shape = ctx.Input("X").shape();
  if (!ctx.IsKnown("axes")) {
    const auto entries = ctx.Inputs("AxesTensorList");
    return OfUnknownSizes(entries.empty() ? ctx.Input("AxesTensor").size() : std::ssize(entries),
                          shape.rank());
  }
  for (const int64_t axis : ctx.Ints("axes")) shape = WithNewAxis(shape, axis, 1);
  return shape;
}

std::optional<Shape> Flattened(const ShapeContext& ctx) {
  const Shape& x = ctx.Input("X").shape();
  if (x.rank() == 0) return Shape{1};
  const int first = x.ResolveAxis(ctx.Int("start_axis"));
  const int last = x.ResolveAxis(ctx.Int("stop_axis")) + 1;
  SCULL_CHECK(first < last, "start_axis is axis {}, which lies behind stop_axis, axis {}", first, last - 1);
  return x.Slice(0, first).Append(x.Count(first, last)).Append(x.Slice(last, x.rank()));
}

std::optional<Shape> AsMatrix(const ShapeContext& ctx) {
  const Shape& x = ctx.Input("X").shape();
  const int64_t axis = ctx.Int("axis");
  SCULL_CHECK(axis >= 0 && axis <= x.rank(), "axis must be from 0 to {}, but is {}", x.rank(), axis);
  return Shape{x.Count(0, static_cast<int>(axis)), x.Count(static_cast<int>(axis), x.rank())};
}

template <ResultRule kResult>
void InferOut(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  if (const std::optional<Shape> shape = kResult(ctx))
    ctx.SetOutput("Out", {x.dtype(), *shape, LodIfRowsKept(x, *shape)});
}

template <ResultRule kResult>
void Infer(ShapeContext& ctx) {
  InferOut<kResult>(ctx);
  const Tensor& x = ctx.Input("X");
  if (ctx.CountOutputs("XShape") > 0)
    ctx.SetOutput("XShape", {x.dtype(), Shape{0}.Append(x.shape()), x.lod()});
}

void InferGrad(ShapeContext& ctx) {
  const Tensor& x_shape = ctx.Input("XShape");
  SCULL_CHECK(x_shape.rank() > 0, "XShape must have 0 and then X's sizes, but has rank 0");
  const Shape x = x_shape.shape().Slice(1, x_shape.rank());
  const Tensor& out_grad = ctx.Input("Out@GRAD");
  SCULL_CHECK(Agree(out_grad.size(), x.Count()),
              "Out@GRAD must have as many elements as X {}, but has shape {}", x, out_grad.shape());
  ctx.SetOutput("X@GRAD", {out_grad.dtype(), x, x_shape.lod()});
}

// The reshape2 only tells the shape of Out@GRAD, so its kernel never runs.
void MakeSecondOrder(GradContext& ctx) {
  const auto shape = ctx.Temporary();
  ctx.Append("reshape2", {{"X", ctx.Input("Out@GRAD")}}, {{"Out", ctx.Temporary()}, {"XShape", shape}},
             {{"shape", std::vector{-1}}});
  ctx.Append("reshape2_grad", {{"XShape", shape}, {"Out@GRAD", ctx.OutputGrad("X@GRAD")}},
             {{"X@GRAD", ctx.InputGrad("Out@GRAD")}});
}

template <ResultRule kResult>
void DeclareForward(OpSchema& schema) {
  schema.Input("X")
      .Output("Out")
      .Output("XShape", kOptional | kNoGradient)
      .Is(kView)
      .InferShape(Infer<kResult>)
      .GradMaker(MakeGradFromSchema);
}

void DeclareGrad(OpSchema& schema) {
  schema.Input("Out@GRAD")
      .Input("XShape", kNoNeedBuffer)
      .Output("X@GRAD")
      .Is(kView)
      .InferShape(InferGrad)
      .GradMaker(MakeSecondOrder);
}

void DeclareLikeReshapeGrad(OpSchema& schema) {
  schema.With(DeclareGrad).LowersTo([](Builder& b) { b.Become("reshape2_grad"); });
}

void InferGradLikeX(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const Tensor& out_grad = ctx.Input("Out@GRAD");
  CheckSameDType(ctx, "X", "Out@GRAD");
  SCULL_CHECK(Agree(out_grad.size(), x.size()),
              "Out@GRAD must have as many elements as X {}, but has shape {}", x.shape(), out_grad.shape());
  ctx.SetOutput("X@GRAD", x.type());
}

void AppendReshapeBack(GradContext& ctx, const char* input, const char* output) {
  ctx.Append("reshape_grad", {{"X", ctx.Input(input)}, {"Out@GRAD", ctx.OutputGrad(output)}},
             {{"X@GRAD", ctx.InputGrad(input)}});
}

template <ResultRule kResult>
void DeclareWithoutXShape(OpSchema& schema) {
  schema.Input("X")
      .Output("Out")
      .IgnoredAttrs({"inplace"})
      .Is(kView)
      .InferShape(InferOut<kResult>)
      .GradMaker([](GradContext& ctx) { AppendReshapeBack(ctx, "X", "Out"); });
}

void DeclareTarget(OpSchema& schema) {
  schema.Attr("shape", std::vector<int32_t>()).OverriddenBy("ShapeTensor", kList).OverriddenBy("Shape");
}

void DeclareSqueezedAxes(OpSchema& schema) {
  schema.Attr("axes", std::vector<int32_t>()).OverriddenBy("@axes").OverriddenBy("@axes[]", kList);
}

void DeclareNewAxes(OpSchema& schema) {
  schema.Attr("axes", std::vector<int32_t>())
      .OverriddenBy("AxesTensorList", kList)
      .OverriddenBy("AxesTensor");
}

void DeclareMergedAxes(OpSchema& schema) { schema.Attr("start_axis", 1).Attr("stop_axis", 1); }

SCULL_REGISTER_OP(reshape2)
    .Doc(
        "X's elements in another shape. One entry may be -1, for the size that fits. An entry of 0 keeps X's "
        "size on that axis, unless X is empty and only a size of 0 there fits. Out shares X's LoD if the "
        "number of rows stays. XShape is empty; it has the sizes 0 and then X's, and X's LoD, for the "
        "gradient.")
    .With(DeclareForward<Reshaped>)
    .With(DeclareTarget)
    .InPir("reshape");
SCULL_REGISTER_OP(reshape2_grad)
    .Doc("The gradient of reshape2.")
    .With(DeclareGrad)
    .Input("ShapeTensor", kOptional | kList | kNoNeedBuffer)  // Paddle 1.x passes it on.
    .Attr("shape", std::vector<int32_t>());

SCULL_REGISTER_OP(squeeze2)
    .Doc(
        "Drops those of the listed axes that have size 1; of all axes, if none is listed. The LoD and XShape "
        "are as in reshape2.")
    .With(DeclareForward<Squeezed>)
    .With(DeclareSqueezedAxes)
    .InPir("squeeze");
SCULL_REGISTER_OP(squeeze2_grad)
    .Doc("The gradient of squeeze2.")
    .With(DeclareLikeReshapeGrad)
    .With(DeclareSqueezedAxes);

SCULL_REGISTER_OP(unsqueeze2)
    .Doc("Inserts axes of size 1, one after the other. The LoD and XShape are as in reshape2.")
    .With(DeclareForward<Unsqueezed>)
    .With(DeclareNewAxes)
    .InPir("unsqueeze");
SCULL_REGISTER_OP(unsqueeze2_grad)
    .Doc("The gradient of unsqueeze2.")
    .With(DeclareLikeReshapeGrad)
    .With(DeclareNewAxes);

SCULL_REGISTER_OP(flatten_contiguous_range)
    .Doc(
        "Merges the axes from start_axis to stop_axis into one. Rank 0 becomes [1]. The LoD and XShape are "
        "as in reshape2.")
    .With(DeclareForward<Flattened>)
    .With(DeclareMergedAxes)
    .InPir("flatten");
SCULL_REGISTER_OP(flatten_contiguous_range_grad)
    .Doc("The gradient of flatten_contiguous_range.")
    .With(DeclareLikeReshapeGrad)
    .With(DeclareMergedAxes);

SCULL_REGISTER_OP(flatten2)
    .Doc("A matrix whose rows are X's axes in front of `axis`. The LoD and XShape are as in reshape2.")
    .With(DeclareForward<AsMatrix>)
    .Attr("axis", 1);
SCULL_REGISTER_OP(flatten2_grad)
    .Doc("The gradient of flatten2.")
    .With(DeclareLikeReshapeGrad)
    .Attr("axis", 1);

SCULL_REGISTER_OP(reshape)
    .Doc("reshape2 without XShape.")
    .With(DeclareWithoutXShape<Reshaped>)
    .With(DeclareTarget)
    .LowersTo([](Builder& b) { b.Become("reshape2"); });
SCULL_REGISTER_OP(squeeze)
    .Doc("squeeze2 without XShape.")
    .With(DeclareWithoutXShape<Squeezed>)
    .With(DeclareSqueezedAxes)
    .LowersTo([](Builder& b) { b.Become("squeeze2"); });
SCULL_REGISTER_OP(unsqueeze)
    .Doc("unsqueeze2 without XShape.")
    .With(DeclareWithoutXShape<Unsqueezed>)
    .With(DeclareNewAxes)
    .LowersTo([](Builder& b) { b.Become("unsqueeze2"); });
SCULL_REGISTER_OP(flatten)
    .Doc("flatten2 without XShape.")
    .With(DeclareWithoutXShape<AsMatrix>)
    .Attr("axis", 1)
    .LowersTo([](Builder& b) { b.Become("flatten2"); });

SCULL_REGISTER_OP(reshape_grad)
    .Doc("The gradient of reshape, squeeze, unsqueeze and flatten: Out@GRAD in the shape of X.")
    .Input("X", kNoNeedBuffer)
    .Input("Out@GRAD")
    .Input("Out", kOptional | kNoNeedBuffer)
    .Output("X@GRAD")
    .With(DeclareTarget)
    .IgnoredAttrs({"inplace"})
    .InferShape(InferGradLikeX)
    .GradMaker([](GradContext& ctx) { AppendReshapeBack(ctx, "Out@GRAD", "X@GRAD"); })
    .Is(kMovesOnly);

}  // namespace
}  // namespace scull::operators
