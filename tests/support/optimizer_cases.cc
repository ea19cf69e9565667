#include <cmath>

#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

Tensor Scalar(const CaseDraw& draw, double value) {
  return draw.dtype() == DType::kFloat32 ? Tensor::From<float>({static_cast<float>(value)}, {1})
                                         : Tensor::From<double>({value}, {1});
}

// An optimizer with these sums of squares.
OpCase Optimizer(CaseDraw& draw, std::initializer_list<const char*> squares, AttributeMap attrs = {}) {
  const Shape shape = draw.ShapeOfRank(0, 2);
  OpCase optimizer{
      "",
      {{"Param", {draw.Input(shape)}}, {"Grad", {draw.Input(shape)}}, {"LearningRate", {Scalar(draw, 0.3)}}},
      std::move(attrs)};
  for (const char* slot : squares) {
    Tensor& sums = optimizer.inputs[slot].emplace_back(draw.Input(shape));
    for (int64_t i = 0; i < sums.size(); ++i) {
      if (sums.dtype() == DType::kFloat32) sums.data<float>()[i] = std::abs(sums.data<float>()[i]);
      if (sums.dtype() == DType::kFloat64) sums.data<double>()[i] = std::abs(sums.data<double>()[i]);
    }
  }
  return optimizer;
}

OpCase Sgd(CaseDraw& draw) { return Optimizer(draw, {}); }

OpCase Momentum(CaseDraw& draw) {
  return Optimizer(draw, {"Velocity"},
                   {{"mu", 0.8F},
                    {"use_nesterov", draw.Flip()},
                    {"regularization_method", draw.OneOf({"", "l2_decay"})},
                    {"regularization_coeff", 0.1F},
                    {"rescale_grad", draw.OneOf({1.0F, 0.5F})}});
}

OpCase Adagrad(CaseDraw& draw) { return Optimizer(draw, {"Moment"}); }

OpCase Adadelta(CaseDraw& draw) {
  OpCase adadelta = Optimizer(draw, {"AvgSquaredGrad", "AvgSquaredUpdate"});
  if (draw.Flip()) adadelta.inputs.erase("LearningRate");
  return adadelta;
}

OpCase Adam(CaseDraw& draw) {
  OpCase adam = Optimizer(draw, {"Moment1", "Moment2"}, {{"use_global_beta_pow", draw.Flip()}});
  adam.inputs.insert({{"Beta1Pow", {Scalar(draw, 0.7)}}, {"Beta2Pow", {Scalar(draw, 0.9)}}});
  if (draw.Flip()) adam.inputs["Beta1Tensor"] = {Scalar(draw, 0.5)};
  if (draw.Flip()) adam.inputs["SkipUpdate"] = {Tensor::From<bool>({draw.Flip()}, {1})};
  return adam;
}

OpCase AdamW(CaseDraw& draw) {
  OpCase adamw = Adam(draw);
  adamw.attrs.emplace("with_decay", draw.Flip());
  return adamw;
}

const CaseRegistration kCases{{"sgd", Sgd},           {"momentum", Momentum}, {"adagrad", Adagrad},
                              {"adadelta", Adadelta}, {"adam", Adam},         {"adamw", AdamW}};

}  // namespace
}  // namespace scull::testing
