#include "training/optimizer.h"

#include <algorithm>
#include <cmath>

#include "framework/dataflow.h"
#include "framework/elements.h"
#include "training/gradients.h"
#include "training/program_edits.h"

namespace scull::internal {
namespace {

struct Recipe {
  std::vector<std::string> moments;                      // These start as zeros, with the parameter's type.
  std::vector<std::pair<std::string, double>> powers{};  // These are one number, and start so.
  AttributeMap attrs{};
};

const std::map<std::string, Recipe>& Recipes() {
  static const std::map<std::string, Recipe> recipes{
      {"sgd", {}},
      {"momentum", {{"Velocity"}, {}, {{"mu", 0.9F}}}},
      {"adagrad", {{"Moment"}}},
      {"adadelta", {{"AvgSquaredGrad", "AvgSquaredUpdate"}}},
      {"adam", {{"Moment1", "Moment2"}, {{"Beta1Pow", 0.9}, {"Beta2Pow", 0.999}}}},
      {"adamw", {{"Moment1", "Moment2"}, {{"Beta1Pow", 0.9}, {"Beta2Pow", 0.999}}}},
  };
  return recipes;
}

void ClipByGlobalNorm(Program& program, std::vector<Gradient>& gradients, double limit) {
  std::vector<std::string> squares;
  squares.reserve(gradients.size());
  for (const Gradient& gradient : gradients)
    squares.push_back(Call(program, "squared_l2_norm", {{"X", {gradient.name}}}));
  const std::string norm = Call(program, "sqrt", {{"X", {Call(program, "sum", {{"X", squares}})}}});
  const std::string most = Call(program, "fill_any_like", {{"X", {norm}}}, {{"value", limit}});
  const std::string larger = Call(program, "elementwise_max", {{"X", {most}}, {"Y", {norm}}});
  const std::string factor = Call(program, "elementwise_div", {{"X", {most}}, {"Y", {larger}}});
  const std::string scalar =
      Call(program, "mean", {{"X", {factor}}});  // Of rank 0, so that no gradient gains an axis.
  for (Gradient& gradient : gradients)
    gradient.name = Call(program, "elementwise_mul", {{"X", {gradient.name}}, {"Y", {scalar}}});
}

void AddWeightDecay(Program& program, Gradient& gradient, double decay) {
  const std::string pull = Call(program, "scale", {{"X", {gradient.parameter}}}, {{"scale", decay}});
  gradient.name = Call(program, "sum", {{"X", {gradient.name, pull}}});
}

// A checkpoint holds the state under the names that this gives it.
void AppendUpdate(Model& model, const OptimizerOptions& options, const Gradient& gradient,
                  const std::string& rate) {
  const std::string type = NameOf(options);
  const Recipe& recipe = Recipes().at(type);
  const TensorType like = model.parameters.at(gradient.parameter).type();
  Block& block = model.program.blocks[0];
  Op update{type,
            {{"Param", {gradient.parameter}}, {"Grad", {gradient.name}}, {"LearningRate", {rate}}},
            {{"ParamOut", {gradient.parameter}}},
            recipe.attrs};
  // A bias or a norm's scale has at most one axis that counts.
  const bool is_matrix = std::ranges::count_if(like.shape, [](int64_t size) { return size > 1; }) > 1 ||
                         (like.shape.rank() == 2 && like.shape[0] > 1);
  if (type == "adamw")
    update.attrs = {{"with_decay", is_matrix}, {"coeff", static_cast<float>(options.weight_decay)}};
  const auto add_state = [&](const std::string& slot, Tensor value) {
    const std::string name = Format("{}@{}", gradient.parameter, slot);
    SCULL_CHECK(block.vars.emplace(name, Var{value.type(), /*is_parameter=*/true}).second,
                "the program has a variable '{}' already", name);
    model.parameters[name] = std::move(value);
    update.inputs[slot] = update.outputs[slot + "Out"] = {name};
  };
  for (const std::string& slot : recipe.moments) add_state(slot, Tensor::Zeros({like.dtype, like.shape}));
  for (const auto& [slot, start] : recipe.powers)
    add_state(slot, ConvertTensor(Tensor::From<double>({start}, {1}), like.dtype));
  block.ops.push_back(std::move(update));
}

}  // namespace

void CheckOptions(const OptimizerOptions& options) {
  SCULL_CHECK(Recipes().contains(NameOf(options)),
              "there is no optimizer '{}'; there are sgd, momentum, adagrad, adadelta, adam and adamw",
              options.name);
  SCULL_CHECK(options.learning_rate || options.name != "adagrad",
              "adagrad has no default learning rate; give one");
  CheckRanges(options);
}

void CheckRanges(const OptimizerOptions& options) {
  for (const auto& [what, value] : {std::pair{"learning rate", options.learning_rate.value_or(0)},
                                    {"learning rate's decay", options.decay},
                                    {"number of warm-up steps", static_cast<double>(options.warmup_steps)},
                                    {"norm to clip to", options.clip_norm},
                                    {"weight decay", options.weight_decay}}) {
    SCULL_CHECK(value == 0 || (value > 0 && std::isnormal(static_cast<float>(value))),
                "the {} must be 0, or positive and within the range of float32, but is {}", what, value);
  }
}

std::string FeedLearningRate(Program& program) {
  const std::string rate = DeclareNew(program.blocks[0], "@LEARNING_RATE");
  program.blocks[0].vars[rate].type = {DType::kFloat64, {1}};
  return program.feeds.emplace_back(rate);
}

void AppendOptimizer(Model& model, const std::string& loss, const std::vector<std::string>& parameters,
                     const OptimizerOptions& options) {
  Program& program = model.program;
  std::vector<Gradient> gradients = AppendParameterGradients(program, loss, parameters);
  if (options.clip_norm > 0) ClipByGlobalNorm(program, gradients, options.clip_norm);
  for (Gradient& gradient : gradients) {
    if (options.weight_decay > 0 && options.name != "adamw")
      AddWeightDecay(program, gradient, options.weight_decay);
  }

  const std::string rate = FeedLearningRate(program);
  const std::string narrow_rate = Call(
      program, "cast", {{"X", {rate}}},
      {{"in_dtype", static_cast<int>(DType::kFloat64)}, {"out_dtype", static_cast<int>(DType::kFloat32)}});
  for (const Gradient& gradient : gradients) {
    const bool is_wide = model.parameters.at(gradient.parameter).dtype() == DType::kFloat64;
    AppendUpdate(model, options, gradient, is_wide ? rate : narrow_rate);
  }
}

}  // namespace scull::internal
