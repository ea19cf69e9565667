#include "formats/pir/training_step.h"

#include <algorithm>

#include "formats/pir/spelling.h"

namespace scull::internal::pir {
namespace {

// Where an optimizer op has its gradient, or else -1. The parameter comes first.
int FindGradientOperand(const Operation& op) {
  const PirSpelling* spelling = FindSpelling(op.name).spelling;
  if (spelling == nullptr || spelling->operands.empty() || spelling->operands[0] != "Param") return -1;
  const auto index = std::ranges::find(spelling->operands, "Grad") - spelling->operands.begin();
  return index < std::ssize(op.operands) ? static_cast<int>(index) : -1;
}

class Flow {
 public:
  explicit Flow(const Region& region) : region_(region) {
    for (const Operation& op : region.ops) {
      for (const Value& result : op.results) producers_.emplace(result.id, &op);
    }
    producers_.erase(kOmitted);
  }

  const Operation* ProducerOf(ValueId value) const {
    return producers_.contains(value) ? producers_.at(value) : nullptr;
  }

  // These values, and all that are computed from them.
  std::unordered_set<ValueId> Spread(std::unordered_set<ValueId> values) const {
    for (const Operation& op : region_.ops) {
      if (!Reads(op, values)) continue;
      for (const Value& result : op.results) values.insert(result.id);
      values.erase(kOmitted);
    }
    return values;
  }

  static bool Reads(const Operation& op, const std::unordered_set<ValueId>& values) {
    return std::ranges::any_of(op.operands, [&](ValueId id) { return values.contains(id); });
  }

  // The backward pass begins by filling something like the loss with ones. No forward op reads that.
  const Operation* FindSeed() const {
    const auto first =
        std::ranges::find_if(region_.ops, [](const Operation& op) { return op.name.ends_with("_grad"); });
    for (auto op = std::make_reverse_iterator(first); first != region_.ops.end() && op != region_.ops.rend();
         ++op) {
      if (op->name != "pd_op.full_like" || op->operands.size() != 2 || op->results.size() != 1) continue;
      const Operation* number = ProducerOf(op->operands[1]);
      const bool is_one =
          number != nullptr && number->attrs.contains("value") && Real(number->attrs.at("value")) == 1;
      return is_one && Reads(*first, Spread({op->results[0].id})) ? &*op : nullptr;
    }
    return nullptr;
  }

  // Goes back from an optimizer's operand, through clipping and regularization.
  ValueId FindPlainGradient(ValueId value, const std::unordered_set<ValueId>& backward) const {
    for (size_t steps = 0; steps < region_.ops.size(); ++steps) {
      const Operation* op = ProducerOf(value);
      if (op == nullptr || op->operands.empty()) break;
      const bool clips =
          op->name == "pd_op.clip" || op->name == "pd_op.clip_by_norm" || op->name == "pd_op.multiply";
      const Operation* sum = op->name == "pd_op.add_n" ? ProducerOf(op->operands[0])
                             : op->name == "pd_op.add" ? op
                                                       : nullptr;
      const bool decays = sum != nullptr && sum->operands.size() == 2 && !backward.contains(sum->operands[1]);
      if (!clips && !decays) break;
      value = (clips ? op : sum)->operands[0];
    }
    return value;
  }

 private:
  const Region& region_;
  std::unordered_map<ValueId, const Operation*> producers_;
};

}  // namespace

TrainingStep FindTrainingStep(const Region& region) {
  const auto is_optimizer = [](const Operation& op) {
    return op.name.ends_with('_') && FindGradientOperand(op) >= 0;
  };
  if (std::ranges::none_of(region.ops, is_optimizer)) return {};
  const Flow flow(region);
  TrainingStep step{.seed = flow.FindSeed(), .backward = {}, .gradients = {}};
  if (step.seed == nullptr) return {};
  const std::unordered_set<ValueId> backward = flow.Spread({step.seed->results[0].id});
  std::unordered_set<ValueId> plain;
  for (const Operation& op : region.ops) {
    if (!is_optimizer(op)) continue;
    const ValueId gradient = flow.FindPlainGradient(op.operands[FindGradientOperand(op)], backward);
    if (!backward.contains(gradient) || !step.gradients.emplace(gradient, op.operands[0]).second) return {};
    plain.insert(gradient);
  }
  const std::unordered_set<ValueId> later = flow.Spread(plain);
  for (const Operation& op : region.ops) {
    if (Flow::Reads(op, backward) && !Flow::Reads(op, later)) step.backward.insert(&op);
  }
  step.backward.insert(step.seed);
  step.gradients.emplace(step.seed->results[0].id, step.seed->operands[0]);
  return step;
}

}  // namespace scull::internal::pir
