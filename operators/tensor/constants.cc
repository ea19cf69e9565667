#include "framework/constants.h"
#include "operators/created_type.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void InferFill(ShapeContext& ctx) {
  const Tensor* value = ctx.OptionalInput("ValueTensor");
  SCULL_CHECK(value == nullptr || Agree(value->size(), 1),
              "ValueTensor must hold one element, but has shape {}", value->shape());
  if (value == nullptr || ctx.is_run_time()) {
    std::array<std::byte, 8> trial{};
    StoreNumber(ReadFillValue(ctx), ReadDType(ctx, "dtype"), trial.data());
  }
  ctx.SetOutput("Out", OverridableCreatedType(ctx));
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
    .InferShape(InferFill);

SCULL_REGISTER_OP(assign_value)
    .Doc("A tensor whose elements are listed in the attribute for its `dtype`.")
    .Output("Out", kNoGradient)
    .RequiredAttr("shape", AttrType::kInts)
    .RequiredAttr("dtype", AttrType::kInt)
    .Attr("bool_values", std::vector<int32_t>())
    .Attr("int32_values", std::vector<int32_t>())
    .Attr("int64_values", std::vector<int64_t>())
    .Attr("fp32_values", std::vector<float>())
    .Attr("fp64_values", std::vector<double>())
    .InferShape(InferAssignValue);

}  // namespace
}  // namespace scull::operators
