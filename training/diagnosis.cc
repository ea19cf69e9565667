#include "training/diagnosis.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "executor/runner.h"
#include "framework/dataflow.h"
#include "framework/elements.h"
#include "framework/messages.h"
#include "scull/session.h"

namespace scull::internal {
namespace {

template <typename Test>
bool AnyElement(const Tensor& anywhere, const Test& test) {
  const Tensor tensor = anywhere.To(Device::kCpu);
  const auto any = [&]<typename T>(T) {
    return std::any_of(tensor.data<T>(), tensor.data<T>() + tensor.size(), test);
  };
  return tensor.dtype() == DType::kFloat32 ? any(float{})
                                           : tensor.dtype() == DType::kFloat64 && any(double{});
}

bool HoldsNan(const Tensor& tensor) {
  return AnyElement(tensor, [](auto value) { return std::isnan(value); });
}

bool HoldsInfinity(const Tensor& tensor) {
  return AnyElement(tensor, [](auto value) { return std::isinf(value); });
}

// Makes the program stop short of its updates, and fetch the loss and the gradients.
void StopBeforeUpdates(Program& program, const std::string& loss) {
  program.fetches = {loss};
  for (Op& op : program.blocks[0].ops) {
    if (!IsOptimizer(op)) continue;
    program.fetches.push_back(op.inputs.at("Grad")[0]);
    op.outputs.clear();
  }
}

// Empty unless an output of the step passes the test.
std::string DescribeCulprit(const CompiledPlan& plan, const Step& step, const BoundOp& op,
                            bool (*test)(const Tensor&)) {
  const auto find = [&](std::span<Tensor* const> tensors, const auto& holds) {
    const auto found = std::ranges::find_if(
        tensors, [&](const Tensor* tensor) { return tensor != nullptr && holds(*tensor); });
    return static_cast<size_t>(found - tensors.begin());
  };
  const auto name_of = [&](ValueId value) { return plan.written.UserNameOf(value); };
  const size_t output = find(op.outputs.all(), test);
  if (output == op.outputs.all().size()) return "";
  const std::string name = name_of(step.outputs.all()[output]);
  std::string text = ToString(step.origin) + (name.empty() ? "" : Format(", in '{}'", name));
  for (size_t slot = 0; slot < op.inputs.size(); ++slot) {
    if (!step.info->inputs[slot].NeedsElements(true)) continue;
    const size_t input = find(op.inputs[slot], [](const Tensor& tensor) { return !IsFinite(tensor); });
    if (input == op.inputs[slot].size() || name_of(step.inputs[slot][input]).empty()) continue;
    return Format("{}. Its input '{}' holds {}", text, name_of(step.inputs[slot][input]),
                  HoldsNan(*op.inputs[slot][input]) ? "NaN" : "an infinity");
  }
  return text;
}

}  // namespace

bool IsFinite(const Tensor& tensor) {
  return !AnyElement(tensor, [](auto value) { return !std::isfinite(value); });
}

std::string ExplainNotFinite(Model model, const std::string& loss, const TensorMap& feeds, uint64_t seed) {
  StopBeforeUpdates(model.program, loss);
  std::string first_nan;
  std::string first_infinity;
  std::vector<Tensor> results;
  try {
    Runner runner(Compile(std::move(model), {}, {.skipped_passes = {std::string(kAllPasses)}}),
                  {.seed = seed});
    const CompiledPlan& plan = runner.plan();
    runner.Observe([&](size_t index, const BoundOp& op) {
      if (!plan.steps[index].runs_kernel()) return;
      if (first_nan.empty()) first_nan = DescribeCulprit(plan, plan.steps[index], op, HoldsNan);
      if (first_infinity.empty())
        first_infinity = DescribeCulprit(plan, plan.steps[index], op, HoldsInfinity);
    });
    std::vector<Tensor> ordered;
    ordered.reserve(plan.feed_names.size());
    for (const std::string& name : plan.feed_names) ordered.push_back(feeds.at(name));
    runner.Run(ordered, results);
  } catch (const OutOfMemory&) {
    return "the loss or a gradient is not finite, and there is too little memory to find the op to blame";
  }
  if (first_nan.empty() && first_infinity.empty()) return "";
  const char* symptom = IsFinite(results[0])   ? kBadGradient
                        : HoldsNan(results[0]) ? "the loss is NaN"
                                               : "the loss is infinite";
  return Format("{}. The first op to produce {} is {}", symptom, first_nan.empty() ? "an infinity" : "NaN",
                first_nan.empty() ? first_infinity : first_nan);
}

std::string PointAtNotFinite(std::span<const int64_t> examples, const BatchFeeds& feeds_of) {
  for (const int64_t example : examples) {
    for (const auto& [name, tensor] : feeds_of({&example, 1})) {
      if (!IsFinite(tensor))
        return Format(". In example {} (counted from 0), '{}' is not finite", example, name);
    }
  }
  return "";
}

std::string BlameExample(const Model& model, const std::string& loss, std::span<const int64_t> examples,
                         const BatchFeeds& feeds_of, const std::string& message, const RunOptions& limits) {
  std::optional<std::string> blame;
  bool one_passes = false;
  std::optional<Session> session;
  for (const int64_t example : examples) {
    try {
      if (!session) session.emplace(Plan(model, {.fetches = {loss}}));  // Its weights may not fit.
      session->Run(feeds_of({&example, 1}), limits);
      one_passes = true;
    } catch (const Interrupted&) {
      break;  // These two are no fault of the example, and must not hide `message`.
    } catch (const OutOfMemory&) {
      break;
    } catch (const Error& error) {
      if (!blame) blame = Format("example {} (counted from 0): {}", example, error.what());
    }
    if (blame && one_passes) return *blame;
  }
  constexpr size_t kMostListed = 8;
  std::vector<std::string> listed;
  for (const int64_t example : examples.first(std::min(examples.size(), kMostListed)))
    listed.push_back(std::to_string(example));
  return Format("example{} {}{} (counted from 0): {}", examples.size() == 1 ? "" : "s", Join(listed),
                examples.size() > kMostListed ? " and more" : "", message);
}

}  // namespace scull::internal
