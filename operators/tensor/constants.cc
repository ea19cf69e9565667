#include "operators/complex_dtypes.h"
#include "operators/created_type.h"
#include "operators/shape_rules.h"
#include "operators/tensor/attribute_values.h"

namespace scull::operators {
namespace {

void InferFill(ShapeContext& ctx) {
  const Tensor* value = ctx.OptionalInput("ValueTensor");
  SCULL_CHECK(value == nullptr || Agree(value->size(), 1),
              "ValueTensor must hold one element, but has shape {}", value->shape());
  if (value == nullptr || ctx.is_run_time()) {
    std::array<std::byte, 8> trial{};
    StoreNumber(ReadFillValue(ctx), PartOf(ReadDType(ctx, "dtype")), trial.data());
  }
  ctx.SetOutput("Out", OverridableCreatedType(ctx));
}

int64_t CountBatch(const ShapeContext& ctx) {
  const Tensor& input = ctx.Input("Input");
  const int axis = input.shape().ResolveAxis(ctx.Int("input_dim_idx"));
  if (axis != 0 || input.lod().empty()) return input.shape()[axis];
  return ctx.is_run_time() ? std::ssize(input.lod().back()) - 1 : kUnknownSize;
}

void InferFillForBatch(ShapeContext& ctx) {
  Shape shape(ctx.Ints("shape"));
  const int axis = shape.ResolveAxis(ctx.Int("output_dim_idx"));
  shape[axis] = 0;
  SCULL_CHECK(shape.Count() == 0, "off axis {}, shape must have no negative size, but is {}", axis,
              Shape(ctx.Ints("shape")));
  shape[axis] = CountBatch(ctx);
  ctx.SetOutput("Out", {ReadDType(ctx, "dtype"), shape});
}

void InferAssignValue(ShapeContext& ctx) {
  const TensorType type = CreatedType(ctx);
  const int64_t count = ReadListedValues(ctx).size();
  SCULL_CHECK(count == type.shape.Count(), "{} values of {} do not fill shape {}", count, type.dtype,
              type.shape);
  ctx.SetOutput("Out", type);
}

SCULL_REGISTER_OP(fill_constant)
    .Doc(
        "A tensor that holds one number everywhere: ValueTensor's, or else the one that `str_value` spells, "
        "or else `value`. `dtype` is a dtype's code.")
    .Input("ValueTensor", kOptional | kNoGradient | kReadByShapeRule)
    .Output("Out", kNoGradient)
    .With(DeclareOverridableShape)
    .Attr("dtype", static_cast<int>(DType::kFloat32))
    .Attr("value", 0.0F)
    .Attr("str_value", "")
    .IgnoredAttrs({"force_cpu", "place_type"})
    .InferShape(InferFill)
    .Is(kMovesOnly)
    .InPir({.name = "full", .operands = {""}})
    .InPir({.name = "full_with_tensor", .operands = {"value", "shape"}})
    .InPir({.name = "empty", .operands = {"shape"}, .implied = {{"value", 0}}});

SCULL_REGISTER_OP(fill_constant_batch_size_like)
    .Doc(
        "As fill_constant, but axis output_dim_idx has the size of Input's axis input_dim_idx. If Input has "
        "a LoD, its axis 0 counts the innermost sequences.")
    .Input("Input", kNoNeedBuffer | kNoGradient)
    .Output("Out", kNoGradient)
    .RequiredAttr("shape", AttrType::kInts)
    .Attr("input_dim_idx", 0)
    .Attr("output_dim_idx", 0)
    .Attr("dtype", static_cast<int>(DType::kFloat32))
    .Attr("value", 0.0F)
    .Attr("str_value", "")
    .IgnoredAttrs({"force_cpu"})
    .InferShape(InferFillForBatch)
    .Is(kMovesOnly)
    .InPir("full_batch_size_like");

SCULL_REGISTER_OP(assign_value)
    .Doc("A tensor whose elements are listed in `values`, or else in the attribute for its `dtype`.")
    .Output("Out", kNoGradient)
    .RequiredAttr("shape", AttrType::kInts)
    .RequiredAttr("dtype", AttrType::kInt)
    .Attr("bool_values", std::vector<int32_t>())
    .Attr("int32_values", std::vector<int32_t>())
    .Attr("int64_values", std::vector<int64_t>())
    .Attr("fp32_values", std::vector<float>())
    .Attr("fp64_values", std::vector<double>())
    .Attr("values", Attribute(AttrType::kScalars, {}))
    .InferShape(InferAssignValue)
    .Is(kMovesOnly)
    .InPir({.operands = {""}})
    .InPir({.name = "full_int_array", .renamed = {{"value", "values"}}});

}  // namespace
}  // namespace scull::operators
