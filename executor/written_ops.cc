#include "executor/written_ops.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "executor/compiled_plan.h"
#include "framework/messages.h"
#include "framework/tensor_access.h"

namespace scull::internal {
namespace {

bool IsComplete(const Tensor& tensor) {
  return tensor.type().known() && std::ranges::count(tensor.shape(), kUnknownSize) == 0 &&
         (tensor.lod().empty() || !tensor.lod().back().empty());
}

// Follows the feeds' types through the written ops. What a shape rule cannot tell comes from the steps that
// ran.
class Replay {
 public:
  Replay(const CompiledPlan& plan, size_t failed, std::span<const Tensor> values) : written_(plan.written) {
    const auto note = [&](ValueId id) {
      const auto [variable, is_nhwc] = written_.sources[id];
      TensorType type = values[id].type();
      if (is_nhwc && type.shape.rank() == 4)
        type.shape = {type.shape[0], type.shape[3], type.shape[1], type.shape[2]};
      seen_[variable] = TensorAccess::WithoutMemory(std::move(type));
    };
    std::ranges::for_each(plan.feeds, note);
    for (const auto& [variable, type] : written_.constants)
      seen_[variable] = TensorAccess::WithoutMemory(type);
    for (size_t index = 0; index <= failed; ++index) {
      std::ranges::for_each(plan.steps[index].inputs.all(), note);
      if (index < failed) std::ranges::for_each(plan.steps[index].outputs.all(), note);
    }
    // Only the failed step's inputs are sure to have their elements still.
    const Step& step = plan.steps[failed];
    for (size_t slot = 0; slot < step.inputs.size(); ++slot) {
      if (!step.info->inputs[slot].Has(kReadByShapeRule)) continue;
      for (const ValueId input : step.inputs[slot])
        with_elements_[written_.sources[input].variable] = values[input];
    }
  }

  // Returns the shape rule's complaint, if it has one.
  std::optional<std::string> Infer(const WrittenOps::Entry& op) {
    bool has_all = true;
    BoundOp bound = Bind(op, has_all);
    try {
      if (op.info->infer_shape != nullptr && !op.info->kernel_sizes_outputs())
        has_all ? bound.InferAtRunTime(true) : bound.InferAtBuildTime();
    } catch (const Error& error) {
      return error.what();
    }
    for (const size_t output : op.outputs.all()) {
      if (!IsComplete(inferred_[output]) && seen_.contains(output)) inferred_[output] = seen_.at(output);
    }
    return std::nullopt;
  }

  std::string DescribeInputs(const WrittenOps::Entry& op) {
    std::vector<std::string> names;
    for (const size_t input : op.inputs.all()) names.push_back(written_.variables[input].user_name);
    if (op.info->runs_block()) return Format("\n  {} is '{}'", op.info->inputs[0].name, names[0]);
    bool has_all = true;
    return Bind(op, has_all).DescribeInputs(names);
  }

 private:
  BoundOp Bind(const WrittenOps::Entry& op, bool& has_all) {
    const auto find_input = [&](const SlotInfo& slot, size_t input) {
      const bool reads_elements = slot.Has(kReadByShapeRule);
      Tensor* tensor = &(reads_elements && with_elements_.contains(input) ? with_elements_
                         : inferred_.contains(input)                      ? inferred_
                                                                          : seen_)[input];
      has_all = has_all && IsComplete(*tensor) && (!reads_elements || tensor->bytes() != nullptr);
      return tensor;
    };
    return BoundOp(op.Map(find_input, [&](const SlotInfo&, size_t output) {
      return output == 0 ? nullptr : &inferred_[output];
    }));
  }

  const WrittenOps& written_;
  std::unordered_map<size_t, Tensor> seen_;
  std::unordered_map<size_t, Tensor> with_elements_;
  std::unordered_map<size_t, Tensor> inferred_;
};

}  // namespace

WrittenOps::WrittenOps(Graph& imported) {
  ops.reserve(imported.root().nodes.size());
  ForEachNode(imported.root(), [&](const Node& node) {
    const Node* owner = node.region->owner;
    ops.push_back({node.Map([](Value value) { return value ? value->id : 0; }), node.origin,
                   owner == nullptr ? -1 : owner->origin.number});
  });
  variables.reserve(imported.value_count());
  for (size_t id = 0; id < imported.value_count(); ++id) {
    const Value value = imported.value(id);
    std::string name = id == 0 ? "" : UserName(value);
    std::string numbering = value->variable.substr(name.size());
    variables.push_back({std::move(name), value->assigned_by, std::move(numbering)});
    if (value->constant) constants.emplace_back(id, value.type());
  }
}

void WrittenOps::AddValue(Value value) {
  const Value source = value->stands_for ? value->stands_for : value;
  sources.push_back({source->id < variables.size() ? source->id : 0, value->is_nhwc});
}

std::string WrittenOps::NameOf(size_t value) const {
  if (sources[value].is_nhwc) return "";
  const auto& [name, assigned_by, numbering] = variables[sources[value].variable];
  return name + numbering + (assigned_by < 0 ? "" : Format("@{}", assigned_by));
}

void Blame(const Error& error, const CompiledPlan& plan, size_t step, std::span<const Tensor> values) {
  if (step >= plan.steps.size()) Rephrase(error, error.what());
  const Step& failed = plan.steps[step];
  const WrittenOps& written = plan.written;
  const auto variable_of = [&](ValueId value) { return written.sources[value].variable; };
  // A pass added it, as one does the guard of a training step.
  if (failed.origin.number < 0) {
    std::vector<std::string> names;
    for (const ValueId input : failed.inputs.all()) names.push_back(written.UserNameOf(input));
    const BoundOp bound = Bind(failed, {const_cast<Tensor*>(values.data()), values.size()});
    Rephrase(error, Format("{}: {}{}", failed.origin, error.what(), bound.DescribeInputs(names)));
  }
  // A step that stands for several ops may have failed for any of them.
  const WrittenOps::Entry& source = written.ops[failed.origin.number];
  const auto is_as_written = [&](ValueId input, size_t variable) {
    return variable_of(input) == variable && !written.sources[input].is_nhwc;
  };
  const bool is_rewritten = dynamic_cast<const OutOfMemory*>(&error) == nullptr &&
                            failed.work != Step::Work::kJoin &&
                            (failed.info != source.info ||
                             !std::ranges::equal(failed.inputs.all(), source.inputs.all(), is_as_written));
  Replay replay(plan, step, values);
  for (const WrittenOps::Entry& entry :
       std::span(written.ops.data(), is_rewritten ? written.ops.size() : failed.origin.number)) {
    if (entry.owner != source.owner) continue;  // It may not have run.
    const std::optional<std::string> complaint = replay.Infer(entry);
    if (complaint && is_rewritten) Fail("{}: {}{}", entry.origin, *complaint, replay.DescribeInputs(entry));
  }
  Rephrase(error, Format("{}: {}{}", failed.origin, error.what(), replay.DescribeInputs(source)));
}

}  // namespace scull::internal
