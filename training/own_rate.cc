#include "training/own_rate.h"

#include <algorithm>
#include <cmath>

#include "framework/dataflow.h"
#include "framework/elements.h"
#include "training/optimizer.h"
#include "training/program_edits.h"

namespace scull::internal {
namespace {

bool IsMultiple(const Op& op) {
  return op.type == "cast" || op.type == "assign" || (op.type == "scale" && AttrOf(op, "bias") == 0.0F);
}

// Paddle gives the product with a parameter's own factor the optimizer's role, and a schedule's ops another.
bool AppliesFactor(const Op& op) {
  return (IsMultiple(op) || op.type == "elementwise_mul") && IsBackwardOrUpdate(op);
}

OwnRate FindRate(const Model& model, const Op& update) {
  std::string rate = update.inputs.at("LearningRate")[0];
  Writers(model.program).FindSource(rate, AppliesFactor);
  std::string origin = rate;
  const bool is_computed = Writers(model.program).FindSource(origin, IsMultiple) != nullptr;
  const auto stored = model.parameters.find(origin);
  if (is_computed || stored == model.parameters.end() || stored->second.size() != 1 ||
      std::ranges::any_of(model.program.blocks[0].ops, [&](const Op& op) { return Writes(op, origin); })) {
    return {rate, std::nullopt};
  }
  return {origin, static_cast<double>(ReadElement(stored->second.To(Device::kCpu), 0))};
}

std::vector<OwnRate> FindRates(const Model& model) {
  std::vector<OwnRate> rates;
  for (const Op& op : model.program.blocks[0].ops) {
    if (!IsOptimizer(op) || !HasInput(op, "LearningRate")) continue;
    const OwnRate rate = FindRate(model, op);
    if (std::ranges::count(rates, rate.variable, &OwnRate::variable) == 0) rates.push_back(rate);
  }
  return rates;
}

void CheckMoves(const std::vector<OwnRate>& rates) {
  SCULL_CHECK(
      std::ranges::any_of(rates, [](const OwnRate& rate) { return rate.value != 0; }),
      "the program's learning rate is 0, so nothing would be trained. Paddle saves only the first rate "
      "of a scheduler such as LinearWarmup. Give a learning rate (--lr)");
}

// The ops that follow the variable's last assignment read the feed instead.
void Redirect(Program& program, const std::string& variable, const std::string& feed) {
  const DType dtype = InferTypeOf(program, variable).dtype;
  const std::string converted =
      Call(program, "cast", {{"X", {feed}}},
           {{"in_dtype", static_cast<int>(DType::kFloat64)}, {"out_dtype", static_cast<int>(dtype)}});
  std::vector<Op>& ops = program.blocks[0].ops;
  const auto cast = std::prev(ops.end());
  auto first_reader = cast;
  for (auto op = std::make_reverse_iterator(cast); op != ops.rend() && !Writes(*op, variable); ++op) {
    ForEachVariable(op->inputs, [&](std::string& name) {
      if (name != variable) return;
      name = converted;
      first_reader = std::prev(op.base());
    });
  }
  SCULL_CHECK(first_reader != cast,
              "the learning rate '{}' cannot be replaced, as the program assigns it after its updates",
              variable);
  std::rotate(first_reader, cast, ops.end());
}

}  // namespace

OwnRate KeepOwnRate(const Model& model, const WarningHandler& on_warning) {
  constexpr double kSuspiciousRate = 1.5e-6;
  const std::vector<OwnRate> rates = FindRates(model);
  if (rates.empty()) return {};
  CheckMoves(rates);
  if (const double rate = rates[0].value.value_or(INFINITY); rate < kSuspiciousRate && on_warning) {
    on_warning(
        Format("the program's learning rate is {} throughout. Paddle saves only the first rate of a "
               "scheduler such as LinearWarmup. A learning rate (--lr) replaces it",
               static_cast<float>(rate)));
  }
  return rates[0];
}

double ReplaceOwnRate(Model& model, std::optional<double> given) {
  const std::vector<OwnRate> rates = FindRates(model);
  SCULL_CHECK(!rates.empty(), "the program's optimizer has no learning rate to replace");
  for (const OwnRate& rate : std::span(rates).subspan(1)) {
    SCULL_CHECK(rate.value && rate.value == rates[0].value,
                "the program has several learning rates, '{}' and '{}', so one cannot replace them",
                rates[0].variable, rate.variable);
  }
  if (!given) {
    SCULL_CHECK(
        rates[0].value,
        "the program does not store its learning rate '{}', so a schedule needs one to start from (--lr)",
        rates[0].variable);
    CheckMoves(rates);
  }
  const std::string feed = FeedLearningRate(model.program);
  for (const OwnRate& rate : rates) Redirect(model.program, rate.variable, feed);
  return given.value_or(rates[0].value.value_or(0));
}

}  // namespace scull::internal
