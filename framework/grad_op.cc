#include "framework/grad_op.h"

#include "framework/bound_op.h"
#include "framework/gradients.h"
#include "framework/registry.h"

namespace scull::internal {
namespace {

const OpInfo& ForwardOf(const GradContext& ctx) {
  return GetOp(ctx.type().substr(0, ctx.type().rfind("_grad")));
}

// The forward op's inputs, but for those that override attributes, which Append passes on.
SlotMap ListOperands(const GradContext& ctx) {
  SlotMap operands;
  for (const SlotInfo& slot : ForwardOf(ctx).inputs) {
    if (slot.overridden_attr < 0) operands[slot.name] = ctx.Input(slot.name);
  }
  return operands;
}

// A linear op is the gradient of its gradient.
void MakeLinearSecondOrder(GradContext& ctx) {
  const OpInfo& forward = ForwardOf(ctx);
  SlotMap operands = ListOperands(ctx);
  for (const SlotInfo& slot : forward.inputs) {
    if (slot.CarriesGradient()) operands[slot.name] = ctx.OutputGrad(GradName(slot.name), slot.name);
  }
  const std::string& result = forward.outputs[0].name;
  ctx.Append(forward.type, operands, {{result, ctx.InputGrad(GradName(result))}});
}

// The op and its gradient again, with one factor replaced by what flows back to that factor's gradient.
void MakeBilinearSecondOrder(GradContext& ctx) {
  const OpInfo& forward = ForwardOf(ctx);
  const std::string& result = forward.outputs[0].name;
  for (const size_t side : {0, 1}) {
    const std::string& replaced = forward.inputs[side].name;
    const std::string& kept = forward.inputs[1 - side].name;
    if (!ctx.HasOutputGrad(GradName(replaced))) continue;
    SlotMap operands = ListOperands(ctx);
    operands[replaced] = ctx.OutputGrad(GradName(replaced));
    ctx.Append(forward.type, operands, {{result, ctx.InputGrad(GradName(result))}});
    operands[GradName(result)] = ctx.Input(GradName(result));
    ctx.Append(ctx.type(), operands, {{GradName(kept), ctx.InputGrad(kept)}});
  }
}

}  // namespace

void InferGradOp(ShapeContext& ctx) {
  BoundOp& op = ctx.op();
  ShapeContext checker = ctx;
  checker.checks_outputs_ = true;
  op.info->forward_rule(checker);
  for (size_t slot = 0; slot < op.outputs.size(); ++slot) {
    const std::string_view name = op.info->outputs[slot].name;
    const auto grads = op.outputs[slot];
    const auto inputs = op.Inputs(name.substr(0, name.size() - kGradSuffix.size()));
    SCULL_CHECK(grads.empty() || grads.size() == inputs.size(), "{} must have {} entries, but has {}", name,
                inputs.size(), grads.size());
    for (size_t i = 0; i < grads.size(); ++i) {
      if (grads[i] != nullptr) op.SetOutputType(*grads[i], inputs[i]->type());
    }
  }
}

OpInfo DeriveGradOp(const OpInfo& forward) {
  OpInfo grad;
  grad.type = forward.type + "_grad";
  grad.place = forward.place;
  grad.doc = Format("The gradient of {}.", forward.type);
  grad.inputs = forward.inputs;
  grad.attrs = forward.attrs;
  grad.ignored_attrs = forward.ignored_attrs;
  grad.fixed_attrs = forward.fixed_attrs;
  const Gradient kind = forward.grad_op.value_or(Gradient::kFromInputs);
  const bool has_several = std::ranges::count_if(forward.inputs, &SlotInfo::CarriesGradient) > 1;
  for (SlotInfo& slot : grad.inputs) {
    if (!slot.CarriesGradient()) continue;
    grad.outputs.push_back({GradName(slot.name), slot.Has(kList) ? kList | kOptional
                                                 : has_several   ? kOptional
                                                                 : 0});
    if (kind == Gradient::kLinear) slot.traits |= kNoNeedBuffer;
  }
  if (forward.outputs.empty() || forward.infer_shape == nullptr) {
    grad.mistake = "needs an op with an output and a shape rule";
    return grad;
  }
  const SlotInfo& result = forward.outputs[0];
  if (kind == Gradient::kFromResult) grad.inputs.push_back({result.name, result.traits & kList});
  grad.inputs.push_back({GradName(result.name), result.traits & kList});
  grad.forward_rule = forward.infer_shape;
  grad.infer_shape = InferGradOp;
  if (kind == Gradient::kLinear) grad.make_grad = MakeLinearSecondOrder;
  if (kind == Gradient::kBilinear) grad.make_grad = MakeBilinearSecondOrder;
  if (!forward.same_as.empty()) {
    grad.same_as = forward.same_as + "_grad";
    grad.lower = forward.lower;
  }
  return grad;
}

}  // namespace scull::internal
