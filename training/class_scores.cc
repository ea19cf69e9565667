#include "training/class_scores.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <set>

#include "executor/runner.h"
#include "framework/blocks.h"
#include "framework/dataflow.h"
#include "framework/elements.h"
#include "framework/registry.h"
#include "scull/transforms.h"
#include "training/data_set.h"
#include "training/program_edits.h"

namespace scull::internal {
namespace {

// Where the paths back from an output end. They pass all that only moves, scales or mixes values.
struct Ancestry {
  const Op* squasher = nullptr;  // A softmax or a sigmoid.
  bool has_unbounded = false;    // A layer, a logarithm or a feed.
  bool may_normalize = false;    // An op that a softmax could be spelled with, or hidden in.
};

bool IsSoftmax(const Op& op) {
  return IsOneOf(op, {"sequence_softmax", "softmax", "softmax_with_cross_entropy"});
}

bool IsLayer(const Op& op) {
  return IsMatrixProduct(op) ||
         std::ranges::any_of(std::array{"Filter", "Scale", "W", "Weight", "WeightList"},
                             [&](const char* slot) { return HasInput(op, slot); });
}

// The inputs whose elements make up the op's result, unlike its sizes and indices.
std::vector<std::string> ValuesRead(const Op& op) {
  std::vector<std::string> names;
  const OpInfo* info = FindOp(op.type);
  if (info == nullptr) return names;
  for (const SlotInfo& slot : info->inputs) {
    if (!HasInput(op, slot.name) || slot.overridden_attr >= 0 || slot.Has(kNoNeedBuffer)) continue;
    if (slot.CarriesGradient() || slot.name == "X")
      std::ranges::copy(op.inputs.at(slot.name), std::back_inserter(names));
  }
  return names;
}

Ancestry FindAncestry(const Program& program, const std::string& output) {
  const Writers writers(program);
  Ancestry ancestry;
  std::set<std::string> open{output};
  const std::vector<Op>& ops = program.blocks[0].ops;
  for (auto op = ops.rbegin(); op != ops.rend(); ++op) {
    size_t written = 0;
    ForEachVariable(op->outputs, [&](const std::string& name) { written += open.erase(name); });
    if (written == 0) continue;
    if (IsSoftmax(*op) || op->type == "sigmoid") {
      if (ancestry.squasher == nullptr || IsSoftmax(*op)) ancestry.squasher = &*op;
    } else if (RunsBlock(*op)) {
      ancestry.has_unbounded = ancestry.may_normalize = true;
    } else if (IsLayer(*op) || IsOneOf(*op, {"log", "log10", "log1p", "log2", "log_softmax", "logit"})) {
      ancestry.has_unbounded = true;
      if (!IsMatrixProduct(*op)) continue;
      // A product can average, too.
      for (std::string factor : ValuesRead(*op)) {
        const Op* source = writers.FindSource(factor, IsReshape);
        ancestry.may_normalize |= source != nullptr && IsSoftmax(*source);
      }
    } else {
      ancestry.may_normalize |= IsOneOf(*op, {"elementwise_div", "exp", "reciprocal"});
      for (const std::string& name : ValuesRead(*op)) open.insert(name);
    }
  }
  ancestry.has_unbounded |= std::ranges::any_of(program.feeds, [&](const std::string& feed) {
    const auto var = program.blocks[0].vars.find(feed);
    return open.contains(feed) && var != program.blocks[0].vars.end() && IsFloat(var->second.type.dtype);
  });
  return ancestry;
}

// What the rows along an axis are like. Those of zeros are padding, and tell nothing.
struct Rows {
  Rows(const Tensor& values, int axis) {
    constexpr double kTolerance = 5e-3;  // Float16 rounds so much.
    const int64_t classes = values.shape()[axis];
    const int64_t stride = values.shape().Count(axis + 1, values.rank());
    for (int64_t row = 0; row * classes < values.size(); ++row) {
      double sum = 0;
      bool is_within_unit = true;
      for (int64_t i = 0; i < classes; ++i) {
        const auto value =
            static_cast<double>(ReadElement(values, (row / stride * classes + i) * stride + row % stride));
        sum += value;
        is_within_unit &= value >= 0 && value <= 1 + kTolerance;
      }
      if (!std::isfinite(sum) || (sum == 0 && is_within_unit)) continue;
      are_telling = true;
      are_within_unit &= is_within_unit;
      if (std::abs(sum - 1) > kTolerance) odd_sum = sum;
    }
  }

  bool are_telling = false;
  bool are_within_unit = true;
  std::optional<double> odd_sum;  // One that is not 1.
};

[[noreturn]] void RefuseSigmoid(const std::string& output, const Op& sigmoid) {
  Fail(
      "'{}' comes from a sigmoid, so it holds neither logits nor a distribution. Attach the cross entropy to "
      "'{}' in front of it, or attach a sigmoid loss or a squared error",
      output, sigmoid.inputs.at("X")[0]);
}

}  // namespace

std::optional<Tensor> RunFirstExamples(Model model, const std::string& output, const TensorMap& data) {
  model.program = InTestMode(std::move(model.program));
  try {
    Runner runner(Compile(std::move(model), {.fetches = {output}}), SessionOptions());
    const CompiledPlan& plan = runner.plan();
    const DataSet examples(plan, plan.feeds.size(), data, {});
    const auto fixed = std::ranges::find_if(plan.feed_types, [](const TensorType& type) {
      return type.known() && type.shape.rank() > 0 && type.shape[0] > 0;
    });
    std::vector<int64_t> first(fixed == plan.feed_types.end() ? 1
                                                              : std::min(fixed->shape[0], examples.size()));
    std::iota(first.begin(), first.end(), 0);
    std::vector<Tensor> fetches;
    runner.Run(examples.Gather(first), fetches);
    return fetches[0];
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error&) {
    return std::nullopt;
  }
}

int FindClassAxis(const Program& program, const std::string& output, const Shape& shape, const Shape& label) {
  const int last = shape.rank() - 1;
  const auto fits = [&](int axis) {
    Shape places = shape;
    places[axis] = 1;
    if (label.rank() == last) places = shape.Slice(0, axis).Append(shape.Slice(axis + 1, shape.rank()));
    return label.rank() == places.rank() &&
           Agree(places.Slice(1, places.rank()), label.Slice(1, places.rank()));
  };
  std::string name = output;
  if (const Op* source = Writers(program).FindSource(name, IsCopy);
      source != nullptr && source->type == "softmax")
    return shape.ResolveAxis(std::get<int64_t>(AttrOf(*source, "axis").elements()[0]));
  // A model knows how many classes it has, but may leave the size of its pictures open.
  for (int axis = last; axis > 0; --axis) {
    if (shape[axis] > 1 && fits(axis)) return axis;
  }
  return last;
}

ClassScores FindClassScores(const Model& model, const std::string& output, const Shape& shape, int axis,
                            const TensorMap& data) {
  std::string name = output;
  const Op* source = Writers(model.program).FindSource(name, IsCopy);
  // The gradient is more accurate from in front of the softmax.
  if (source != nullptr && source->type == "softmax" && source->inputs.at("X")[0] != name &&
      (AttrOf(*source, "axis") == axis || AttrOf(*source, "axis") == axis - shape.rank())) {
    return {source->inputs.at("X")[0], true};
  }
  if (source != nullptr && source->type == "sigmoid") RefuseSigmoid(output, *source);

  const Ancestry ancestry = FindAncestry(model.program, output);
  if (ancestry.squasher == nullptr && !ancestry.may_normalize) return {output, true};
  const bool is_squashed = ancestry.squasher != nullptr && !ancestry.has_unbounded;
  const std::optional<Tensor> values = RunFirstExamples(model, output, data);
  const std::unique_ptr<const Rows> rows = values ? std::make_unique<Rows>(*values, axis) : nullptr;
  if (rows && rows->are_telling && rows->are_within_unit && !rows->odd_sum) return {output, false};
  if (!is_squashed) return {output, true};
  if (!IsSoftmax(*ancestry.squasher)) {
    // A wide multiple of a sigmoid is a way to cap logits.
    if (!rows || rows->are_within_unit) RefuseSigmoid(output, *ancestry.squasher);
    return {output, true};
  }
  SCULL_CHECK(
      !values || !rows->are_telling,
      "'{}' comes from a softmax, so it holds no logits, but its axis {} is no distribution either: for "
      "the first example it has shape {}, and a row adds up to {}. Name the axis of the classes, or attach "
      "the cross entropy to another variable",
      output, axis, values->shape(), static_cast<float>(rows->odd_sum.value_or(1)));
  return {output, false};
}

}  // namespace scull::internal
