#include "framework/compose.h"
#include "framework/op_info.h"
#include "framework/open_types.h"
#include "operators/control/control_gradients.h"
#include "operators/control/control_rules.h"

namespace scull::operators {
namespace {

using internal::kMayLackValue;

void InferConditional(ShapeContext& ctx) {
  SCULL_CHECK(ctx.Bool("is_scalar_condition"), "attribute is_scalar_condition must be true");
  CheckCondition(ctx, "Cond");
}

// At run time.
size_t ReadMask(const ShapeContext& ctx, const char* slot, size_t choices) {
  const Number index = ReadElement(ctx.Input("Mask"), 0);
  SCULL_CHECK(index >= 0 && index < choices, "Mask is {}, but {} has {} entries", SpellNumber(index), slot,
              choices);
  return static_cast<size_t>(index);
}

void InferSelectInput(ShapeContext& ctx) {
  CheckOneInteger(ctx, "Mask");
  const std::span<const Tensor* const> choices = ctx.Inputs("X");
  if (!ctx.is_run_time()) {
    TensorType common = choices[0]->type();
    for (const Tensor* choice : choices) common = internal::Generalize(common, choice->type());
    return ctx.SetOutput("Out", common);
  }
  const size_t index = ReadMask(ctx, "X", choices.size());
  SCULL_CHECK(choices[index]->type().known(), "X[{}] has no value: the block that assigns it has not run",
              index);
  SCULL_CHECK(!choices[index]->type().is_array, "X[{}] is a tensor array, but X[0] is not", index);
  ctx.SetOutput("Out", choices[index]->type());
}

void InferSelectOutput(ShapeContext& ctx) {
  CheckOneInteger(ctx, "Mask");
  const size_t count = ctx.CountOutputs("Out");
  for (size_t i = 0; i < count; ++i) {
    const bool may_be_chosen = !ctx.is_run_time() || i == ReadMask(ctx, "Out", count);
    ctx.SetOutput("Out", i, may_be_chosen ? ctx.Input("X").type() : TensorType());
  }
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
        "Runs sub_block if Cond is true. Otherwise the variables in Out keep their values, if they have any. "
        "No gradient may pass through one that stands for a PyLayer.")
    .Input("Cond")
    .Input("Input", kList | kOptional | kMayLackValue)
    .With(DeclareBlock)
    .Output("Scope", kOptional)
    .Attr("is_scalar_condition", false)
    .Attr("is_py_layer", false)
    .InferShape(InferConditional);

SCULL_REGISTER_OP(select_input)
    .Doc("A copy of X[Mask]. The other entries of X need no values.")
    .Input("Mask", kReadByShapeRule | kNoGradient)
    .Input("X", kList | kMayLackValue)
    .Output("Out")
    .InferShape(InferSelectInput)
    .GradMaker(MakeSelectGrad)
    .Is(kMovesOnly);

SCULL_REGISTER_OP(select_output)
    .Doc("Copies X to Out[Mask]. The other entries of Out have no values afterwards.")
    .Input("X")
    .Input("Mask", kReadByShapeRule | kNoGradient)
    .Output("Out", kList | kMayLackValue)
    .InferShape(InferSelectOutput)
    .Is(kMovesOnly);

SCULL_REGISTER_OP(is_empty)
    .Doc("Whether X has no elements, at rank 0.")
    .Input("X", kNoNeedBuffer | kNoGradient)
    .Output("Out", kNoGradient)
    .LowersTo([](Builder& b) {
      b.Set("Out", Apply("equal", Apply("size", b["X"]), Scalar(b, 0, DType::kInt64)));
    })
    .InPir();

}  // namespace
}  // namespace scull::operators
