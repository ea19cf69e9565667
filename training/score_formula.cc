#include "training/score_formula.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "framework/dataflow.h"
#include "framework/elements.h"
#include "framework/graph/program_types.h"
#include "scull/session.h"
#include "training/program_edits.h"

namespace scull::internal {
namespace {

using Names = std::vector<std::string>;
using Rule = Total::Rule;

std::optional<Rule> RuleOf(const Op& op, std::string_view output_slot) {
  if (op.type == "accuracy") return output_slot == "Accuracy" ? Rule::kShare : Rule::kSum;
  if (op.type == "shape") return Rule::kShape;
  if (IsOneOf(op, {"reduce_sum", "size", "squared_l2_norm"})) return Rule::kSum;
  if (IsOneOf(op, {"mean", "reduce_mean"})) return Rule::kMean;
  if (IsOneOf(op, {"reduce_amax", "reduce_any", "reduce_max"})) return Rule::kMax;
  if (IsOneOf(op, {"reduce_all", "reduce_amin", "reduce_min"})) return Rule::kMin;
  return std::nullopt;
}

const std::string& ReducedBy(const Op& op) {
  return op.inputs.at(op.type == "accuracy" ? "Label" : HasInput(op, "X") ? "X" : "Input")[0];
}

// How the values of a program depend on the batch.
class Flow {
 public:
  Flow(const Program& program, const Names& scores) : original_(program), program_(WithAnyBatch(program)) {
    program_.fetches = scores;
    const std::vector<size_t> positions = DeclareValues(program_);
    for (const std::string& feed : program_.feeds)
      values_[feed].is_of_examples = !TypeOf(feed).known() || TypeOf(feed).shape.rank() > 0;
    for (const size_t position : positions) Follow(position);
  }

  struct Value {
    bool is_of_examples = false;  // Or else it is constant, or follows from the totals in `sources`.
    bool mixes_examples = false;  // A reduction of the batch has gone into the value of each example.
    bool has_reduced_floats = false;
    std::map<std::string, Total> sources{};
  };

  const Value& OfScore(size_t index) { return values_[program_.fetches[index]]; }

 private:
  const TensorType& TypeOf(const std::string& name) const { return program_.blocks[0].vars.at(name).type; }

  bool HasFixedSize(const std::string& name) const {
    return TypeOf(name).known() && TypeOf(name).shape.Count() != kUnknownSize;
  }

  bool ReducesBatch(const Op& op) {
    if (!RuleOf(op, "") || !values_[ReducedBy(op)].is_of_examples) return false;
    if (!op.type.starts_with("reduce_") || AttrOf(op, "reduce_all") == true) return true;
    const std::string& result = op.outputs.at("Out")[0];
    if (!HasFixedSize(ReducedBy(op)) && HasFixedSize(result)) return true;
    // The ranks are unknown here, or the model fixes the batch's size.
    const Attribute axes = AttrOf(op, "dim").As(AttrType::kLongs);
    const bool are_axes_fed = std::ranges::any_of(
        op.inputs, [](const auto& slot) { return slot.first != "X" && !slot.second.empty(); });
    if (axes.elements().empty()) return !are_axes_fed;
    return HasFixedSize(result) && TypeOf(result).shape.Count() == 1 &&
           std::ranges::any_of(axes.elements(), [&](const Attribute::Element& axis) {
             return std::get<int64_t>(axis) == 0 ||
                    std::get<int64_t>(axis) == -TypeOf(ReducedBy(op)).shape.rank();
           });
  }

  // Only then can it be fetched, and fed, under its name.
  bool IsAssignedOnce(const std::string& name) const {
    const auto writers =
        std::ranges::count_if(original_.blocks[0].ops, [&](const Op& op) { return Writes(op, name); });
    return writers == (std::ranges::count(original_.feeds, name) > 0 ? 0 : 1);
  }

  void Follow(size_t position) {
    const Op& op = program_.blocks[0].ops[position];
    Value read;
    ForEachVariable(op.inputs, [&](const std::string& name) {
      const Value& input = values_[name];
      read.is_of_examples |= input.is_of_examples;
      read.mixes_examples |= input.mixes_examples;
      read.has_reduced_floats |= input.has_reduced_floats;
      read.sources.insert(input.sources.begin(), input.sources.end());
    });
    // Sizes and the longest length go back into the examples all the time, to no effect. A trial judges
    // those.
    read.mixes_examples |= read.is_of_examples && read.has_reduced_floats;
    if (read.is_of_examples) read = {.is_of_examples = true, .mixes_examples = read.mixes_examples};
    const bool reduces = ReducesBatch(op);
    for (const auto& [slot, names] : op.outputs) {
      for (const std::string& name : names) {
        if (name == kNoVariable) continue;
        Value& value = values_[name] = read;
        const std::optional<Rule> found = RuleOf(op, slot);
        if (!reduces || !found || !IsAssignedOnce(name)) continue;
        const Rule rule = *found;
        const std::string terms = rule == Rule::kMean || rule == Rule::kShare ? ReducedBy(op) : "";
        if (!terms.empty() && !original_.blocks[0].vars.contains(terms)) continue;
        value.is_of_examples = false;
        value.has_reduced_floats =
            IsFloat(TypeOf(name).dtype) || rule == Rule::kMean || (rule == Rule::kSum && op.type != "size");
        value.sources.emplace(name, Total(rule, name, terms));
      }
    }
  }

  const Program& original_;
  Program program_;
  std::map<std::string, Value> values_;
};

}  // namespace

ScoreFormula::ScoreFormula(const Program& program, Names scores) : scores_(std::move(scores)) {
  Flow flow(program, scores_);
  std::map<std::string, Total> totals;
  for (size_t i = 0; i < scores_.size(); ++i) {
    const Flow::Value& score = flow.OfScore(i);
    totals.insert(score.sources.begin(), score.sources.end());
    if (score.is_of_examples) totals.emplace(scores_[i], Total(Rule::kAverage, scores_[i]));
    if (indivisible_.empty() && (score.is_of_examples || score.mixes_examples)) indivisible_ = scores_[i];
  }
  for (const auto& [name, total] : totals) totals_.push_back(total);
}

std::vector<double> ScoreFormula::Apply(const Model& model, const TensorMap& data,
                                        const std::vector<Total>& totals) const {
  Model rest = model;
  Block& block = rest.program.blocks[0];
  TensorMap feeds = data;
  // A score that is a total itself keeps its float64.
  const auto total_of = [&](std::string score) {
    if (std::ranges::count(totals, score, &Total::variable) == 0)
      Writers(model.program).FindSource(score, IsCopy);
    return std::ranges::find(totals, score, &Total::variable);
  };
  Names computed;
  std::ranges::copy_if(scores_, std::back_inserter(computed),
                       [&](const std::string& score) { return total_of(score) == totals.end(); });
  TensorMap results;
  if (!computed.empty()) {
    for (const Total& total : totals) {
      if (total.rule() == Rule::kAverage) continue;
      const std::string& name = total.variable();
      // The op stays in its place, so that messages count the ops as the file does, but nothing needs it.
      for (Op& op : block.ops) {
        ForEachVariable(op.outputs, [&](std::string& output) {
          if (output == name) output = DeclareNew(block, name);
        });
      }
      block.vars[name] = VarLike(feeds[name] = total.Result());
      rest.program.feeds.push_back(name);
    }
    results = Session(Plan(std::move(rest), {.fetches = computed})).Run(feeds);
  }
  std::vector<double> values;
  for (const std::string& score : scores_) {
    const bool is_computed = results.contains(score);
    const Tensor value = is_computed ? results.at(score) : total_of(score)->Result();
    SCULL_CHECK(value.size() == 1, "'{}' must be one number, but is {}", score, value.type());
    values.push_back(is_computed ? static_cast<double>(ReadElement(value, 0))
                                 : total_of(score)->Elements()[0]);
  }
  return values;
}

}  // namespace scull::internal
