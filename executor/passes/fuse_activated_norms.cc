// A batch_norm that is differentiated takes over the activation behind it, and its grad op that one's. The
// value between the two is then never stored.
#include "executor/passes/pass.h"
#include "framework/graph/infer_types.h"
#include "operators/fused/activation_ops.h"

namespace scull::internal {
namespace {

// The activation op whose gradient this is.
Node* FindActivation(const Node& grad) {
  const auto fits = [&](const Node* node) {
    return node != nullptr && node->type() + "_grad" == grad.type() && node->inputs.all().size() == 1;
  };
  if (!grad.HasInput("X"))
    return grad.HasInput("Out") && fits(grad.Input("Out")->producer) ? grad.Input("Out")->producer : nullptr;
  const auto& uses = grad.Input("X")->uses;
  const auto* use = std::ranges::find_if(uses, fits, &Use::node);
  return use == uses.end() ? nullptr : use->node;
}

void FuseActivatedNorm(Rewriter& grad) {
  if (!grad.Is("batch_norm_grad") || grad["X"].dtype() != DType::kFloat32 ||
      OnlyReader(grad["Y@GRAD"]) == nullptr)
    return;
  const Node* slope = grad["Y@GRAD"]->producer;
  Node* activation = slope != nullptr ? FindActivation(*slope) : nullptr;
  Node* norm = activation != nullptr ? ProducerOf(activation->inputs.First(0), "batch_norm") : nullptr;
  if (norm == nullptr || norm->Output("SavedMean") != grad["SavedMean"] ||
      norm->String("data_layout") != "NHWC")
    return;
  const auto is_shared = [&](const char* slot) { return norm->Input(slot) == grad[slot]; };
  const auto is_fused = [&](const Use& use) { return use.node == activation || use.node == slope; };
  const auto* op = std::ranges::find(kActivationOps, activation->type(), &ActivationOp::type);
  if (op == kActivationOps.end() || !std::ranges::all_of(std::array{"X", "Scale", "Bias"}, is_shared) ||
      !std::ranges::all_of(norm->result()->uses, is_fused))
    return;
  const Activation function = op->read(TypedOp(*activation).context());
  if (!function.has_slope()) return;

  const AttributeMap attrs{{"@activation", EncodeActivation(function)}};
  grad.Become("private_activated_norm_grad", {{"Y@GRAD", slope->Input("Out@GRAD")}}, attrs);
  grad.Commit();
  Rewriter forward(*norm);
  forward.PostponeErrors();
  forward.Become("private_activated_norm", {}, attrs);
  forward.Commit();
  if (!activation->is_removed) grad.graph().Replace(activation->result(), activation->inputs.First(0));
}

const PassRegistration kPass = Pass{.name = "fuse_activated_norms",
                                    .stage = Stage::kEpilogues,
                                    .targets = kForCpu | kForTraining,
                                    .rule = FuseActivatedNorm};

}  // namespace
}  // namespace scull::internal
