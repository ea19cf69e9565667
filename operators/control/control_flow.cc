#include "framework/elements.h"
#include "framework/op_info.h"
#include "framework/open_types.h"
#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

using internal::kMayLackValue;

void CheckCondition(const ShapeContext& ctx, Name slot) {
  const Tensor& condition = ctx.Input(slot);
  SCULL_CHECK(condition.dtype() == DType::kBool && Agree(condition.size(), 1),
              "{} must be one bool, but is {}", slot.text(), condition.type());
}

void InferConditional(ShapeContext& ctx) {
  SCULL_CHECK(ctx.Bool("is_scalar_condition"), "attribute is_scalar_condition must be true");
  CheckCondition(ctx, "Cond");
}

void InferSelect(ShapeContext& ctx) {
  CheckIntegers(ctx, "Mask");
  const Tensor& mask = ctx.Input("Mask");
  SCULL_CHECK(Agree(mask.size(), 1), "Mask must hold one element, but has shape {}", mask.shape());
  const std::span<const Tensor* const> choices = ctx.Inputs("X");
  if (!ctx.is_run_time()) {
    TensorType common = choices[0]->type();
    for (const Tensor* choice : choices) common = internal::Generalize(common, choice->type());
    return ctx.SetOutput("Out", common);
  }
  const auto index = static_cast<int64_t>(ReadElement(mask, 0));
  SCULL_CHECK(index >= 0 && index < std::ssize(choices), "Mask is {}, but X has {} entries", index,
              choices.size());
  SCULL_CHECK(choices[index]->type().known(), "X[{}] has no value: the block that assigns it has not run",
              index);
  ctx.SetOutput("Out", choices[index]->type());
}

void DeclareBlock(OpSchema& schema) {
  schema.Output("Out", kList | kOptional | kSizedByKernel)
      .RequiredAttr("sub_block", AttrType::kBlock)
      .IgnoredAttrs({"skip_eager_deletion_vars"});
}

SCULL_REGISTER_OP(while)
    .Doc(
        "Runs sub_block as long as Condition is true, perhaps never. The block reads and assigns the "
        "variables around it, which X and Out list, and their shapes may change from round to round.")
    .Input("Condition")
    .Input("X", kList | kOptional | kMayLackValue)
    .With(DeclareBlock)
    .Output("StepScopes", kOptional)
    .InferShape([](ShapeContext& ctx) { CheckCondition(ctx, "Condition"); });

SCULL_REGISTER_OP(conditional_block)
    .Doc(
        "Runs sub_block if Cond is true. Otherwise the variables in Out keep their values, if they have any.")
    .Input("Cond")
    .Input("Input", kList | kOptional | kMayLackValue)
    .With(DeclareBlock)
    .Output("Scope", kOptional)
    .Attr("is_scalar_condition", false)
    .InferShape(InferConditional);

SCULL_REGISTER_OP(select_input)
    .Doc("A copy of X[Mask]. The other entries of X need no values.")
    .Input("Mask", kReadByShapeRule | kNoGradient)
    .Input("X", kList | kMayLackValue)
    .Output("Out")
    .InferShape(InferSelect)
    .Is(kMovesOnly);

}  // namespace
}  // namespace scull::operators
