#include "operators/tensor/moves.h"
#include "operators/tensor/slicing.h"

namespace scull::operators {
namespace {

// With all of x's axes. Before a run, only the entries that `is_known` names can be read.
template <typename Predicate>
Shape SlicedShape(const Slicing& slicing, const Shape& x, const Predicate& is_known) {
  Shape sliced = x;
  std::array<bool, Shape::kMaxRank> is_listed{};
  for (size_t entry = 0; entry < slicing.axes.size(); ++entry) {
    const int axis = x.ResolveAxis(slicing.axes[entry]);
    SCULL_CHECK(!is_listed[axis], "axes lists axis {} twice", axis);
    is_listed[axis] = true;
    sliced[axis] =
        x[axis] != kUnknownSize && is_known(entry) ? slicing.RangeOf(entry, x).count : kUnknownSize;
  }
  return sliced;
}

// `hints` is 1 where the attributes hold an entry's true values, although tensors override them.
Shape SliceShape(const Slicing& slicing, const Shape& x, bool is_known, std::span<const int64_t> hints = {}) {
  const size_t count = slicing.axes.size();
  const bool is_complete = slicing.starts.size() == count && slicing.ends.size() == count &&
                           (slicing.steps.empty() || slicing.steps.size() == count);
  SCULL_CHECK(is_complete || !is_known, "{} axes are listed, but {} starts, {} ends and {} steps", count,
              slicing.starts.size(), slicing.ends.size(), slicing.steps.size());
  return slicing.ResultShape(SlicedShape(slicing, x, [&](size_t entry) {
    return is_known || (is_complete && entry < hints.size() && hints[entry] == 1);
  }));
}

bool HasKnownBounds(const ShapeContext& ctx) { return ctx.IsKnown("starts") && ctx.IsKnown("ends"); }

TensorType Sliced(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("Input");
  const Slicing slicing = Slicing::OfSlice(ctx);
  const bool has_hints = !ctx.OptionalInput("StartsTensor") && !ctx.OptionalInput("EndsTensor");
  const Shape shape = SliceShape(slicing, x.shape(), HasKnownBounds(ctx),
                                 has_hints ? ctx.Ints("infer_flags") : std::span<const int64_t>());
  const bool keeps_lod = !slicing.axes.empty() && x.shape().ResolveAxis(slicing.axes[0]) != 0;
  return {x.dtype(), shape, keeps_lod ? LodIfRowsKept(x, shape) : Lod()};
}

TensorType SlicedWithStrides(const ShapeContext& ctx) {
  const Tensor& x = ctx.Input("Input");
  const Shape shape =
      SliceShape(Slicing::OfStridedSlice(ctx), x.shape(), HasKnownBounds(ctx) && ctx.IsKnown("strides"));
  return {x.dtype(), shape.rank() == 0 && x.rank() > 0 ? Shape{1} : shape, LodIfRowsKept(x, shape)};
}

void DeclareBounds(OpSchema& schema) {
  schema.RequiredAttr("axes", AttrType::kInts)
      .Attr("starts", std::vector<int32_t>())
      .OverriddenBy("StartsTensor")
      .OverriddenBy("StartsTensorList", kList)
      .Attr("ends", std::vector<int32_t>())
      .OverriddenBy("EndsTensor")
      .OverriddenBy("EndsTensorList", kList)
      .Attr("infer_flags", std::vector<int32_t>())
      .Attr("decrease_axis", std::vector<int32_t>());
}

SCULL_REGISTER_OP(slice)
    .Doc(
        "The part of Input from `starts` up to `ends` along `axes`. Negative bounds count from the end, and "
        "all are clipped. The axes in decrease_axis, which must then have size 1, are dropped. Out shares "
        "the LoD if the rows stay and the first listed axis is not 0.")
    .With(DeclareMoveAndGrad<Sliced, kFromInput>)
    .With(DeclareBounds)
    .AxesAttr("axes")
    .InPir({.renamed = {{"infer_flags", ""}}});

SCULL_REGISTER_OP(strided_slice)
    .Doc(
        "As slice, in steps of `strides`. With a negative stride, an end of -1 runs through index 0, unless "
        "numpy_ends makes it the last index. If all axes are dropped, Out has shape [1]. It shares the LoD "
        "if the number of rows stays.")
    .With(DeclareMoveAndGrad<SlicedWithStrides, kFromInput>)
    .With(DeclareBounds)
    .Attr("strides", std::vector<int32_t>())
    .OverriddenBy("StridesTensor")
    .OverriddenBy("StridesTensorList", kList)
    .Attr("numpy_ends", false)
    .InPir();

void CheckValueFits(const ShapeContext& ctx, const Shape& x, const Shape& value) {
  const Shape slice = SliceShape(Slicing::OfSetValue(ctx), x, HasKnownBounds(ctx) && ctx.IsKnown("steps"));
  const Shape aligned = AlignValue(value, slice.rank());
  for (int axis = 0; axis < slice.rank(); ++axis) {
    SCULL_CHECK(aligned[axis] == 1 || Agree(aligned[axis], slice[axis]),
                "a value of shape {} does not broadcast to the slice, of shape {}", value, slice);
  }
}

void InferSetValue(ShapeContext& ctx) {
  const Tensor& x = ctx.Input("Input");
  if (const Tensor* value = ctx.OptionalInput("ValueTensor")) {
    CheckSameDType(ctx, "Input", "ValueTensor");
    CheckValueFits(ctx, x.shape(), value->shape());
  } else {
    const Shape shape(ctx.Ints("shape"));
    const int64_t count = ReadAssignedValues(ctx).size();
    SCULL_CHECK(count == shape.Count(), "{} values do not fill shape {}", count, shape);
    CheckValueFits(ctx, x.shape(), shape);
  }
  ctx.SetOutput("Out", x.type());
}

void InferSetValueGrad(ShapeContext& ctx) {
  const Tensor& out_grad = ctx.Input("Out@GRAD");
  const Tensor* value = ctx.OptionalInput("ValueTensor");
  CheckValueFits(ctx, out_grad.shape(), value != nullptr ? value->shape() : Shape());
  ctx.SetOutput("Input@GRAD", out_grad.type());
  if (value == nullptr) return CheckOutputCount(ctx, "ValueTensor@GRAD", 0);
  CheckSameDType(ctx, "Out@GRAD", "ValueTensor");
  ctx.SetOutput("ValueTensor@GRAD", value->type());
}

void MakeSetValueSecondOrder(GradContext& ctx) {
  const GradContext::Names x = ctx.OutputGrad("Input@GRAD", "Out@GRAD");
  if (ctx.Input("ValueTensor").empty())
    return ctx.Append("set_value_grad", {{"Out@GRAD", x}}, {{"Input@GRAD", ctx.InputGrad("Out@GRAD")}});
  ctx.Append("set_value", {{"Input", x}, {"ValueTensor", ctx.OutputGrad("ValueTensor@GRAD", "ValueTensor")}},
             {{"Out", ctx.InputGrad("Out@GRAD")}});
}

void DeclareAssignedSlice(OpSchema& schema) {
  schema.RequiredAttr("axes", AttrType::kLongs)
      .Attr("starts", std::vector<int64_t>())
      .OverriddenBy("StartsTensorList", kList)
      .Attr("ends", std::vector<int64_t>())
      .OverriddenBy("EndsTensorList", kList)
      .Attr("steps", std::vector<int64_t>())
      .OverriddenBy("StepsTensorList", kList)
      .Attr("decrease_axes", std::vector<int64_t>())
      .Attr("none_axes", std::vector<int64_t>())
      .Attr("dtype", static_cast<int>(DType::kFloat32));
}

SCULL_REGISTER_OP(set_value)
    .Doc(
        "Input, with a value broadcast into the part that strided_slice would take. For that, the part loses "
        "decrease_axes and gains none_axes. The value is ValueTensor, or else has `shape` and the elements "
        "in `values`, or else those in the list for `dtype`.")
    .Input("Input")
    .Input("ValueTensor", kOptional)
    .Output("Out")
    .With(DeclareAssignedSlice)
    .Attr("shape", std::vector<int64_t>())
    .Attr("values", Attribute(AttrType::kScalars, {}))
    .Attr("bool_values", std::vector<int32_t>())
    .Attr("int32_values", std::vector<int32_t>())
    .Attr("int64_values", std::vector<int64_t>())
    .Attr("fp16_values", std::vector<float>())
    .Attr("fp32_values", std::vector<float>())
    .Attr("fp64_values", std::vector<double>())
    .InferShape(InferSetValue)
    .GradMaker(MakeGradFromSchema)
    .Is(kMovesOnly)
    .InPir({.operands = {"Input", "starts", "ends", "steps"}})
    .InPir("set_value_with_tensor");

SCULL_REGISTER_OP(set_value_grad)
    .Doc("The gradient of set_value.")
    .Input("Out@GRAD")
    .Input("ValueTensor", kOptional | kNoNeedBuffer)
    .Output("Input@GRAD", kOptional)
    .Output("ValueTensor@GRAD", kOptional)
    .With(DeclareAssignedSlice)
    .IgnoredAttrs({"shape", "values", "bool_values", "int32_values", "int64_values", "fp16_values",
                   "fp32_values", "fp64_values"})
    .InferShape(InferSetValueGrad)
    .GradMaker(MakeSetValueSecondOrder);

}  // namespace
}  // namespace scull::operators
