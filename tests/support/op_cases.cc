#include "tests/support/op_cases.h"

#include "framework/registry.h"
#include "scull/program_builder.h"
#include "scull/transforms.h"
#include "tests/support/tensors.h"

namespace scull::testing {

Trial MakeTrial(const OpCase& op_case, const std::vector<std::string>& parameter_slots) {
  Trial trial;
  ProgramBuilder builder;
  Op op{op_case.type, {}, {}, op_case.attrs};
  const internal::OpInfo& info = internal::GetOp(op.type);
  for (const auto& [slot, tensors] : op_case.inputs) {
    const internal::SlotInfo& declared = *std::ranges::find(info.inputs, slot, &internal::SlotInfo::name);
    const bool carries_gradient = info.make_grad != nullptr && declared.CarriesGradient() &&
                                  std::ranges::count(op_case.constant_inputs, slot) == 0;
    for (const Tensor& tensor : tensors) {
      const std::string name = Format("{}{}", slot, op.inputs[slot].size());
      op.inputs[slot].push_back(name);
      if (std::ranges::count(parameter_slots, slot) > 0) {
        builder.Parameter(name, tensor);
      } else {
        // The length of a size tensor is a rank, which must be known.
        const Shape shape =
            declared.overridden_attr >= 0 ? tensor.shape() : Shape::Filled(tensor.rank(), kUnknownSize);
        trial.feeds[builder.Feed(name, tensor.dtype(), shape, tensor.lod().levels())] = tensor;
      }
      if (carries_gradient && SizeOf(tensor.dtype()) >= 4) trial.differentiable.push_back(name);
    }
  }
  std::vector<std::string> outputs = op_case.outputs;
  if (outputs.empty())
    std::ranges::transform(info.outputs, std::back_inserter(outputs), &internal::SlotInfo::name);
  for (const std::string& slot : outputs) op.outputs[slot] = {slot == outputs[0] ? "out" : slot};
  builder.Append(op);
  for (const auto& [slot, names] : op.outputs) builder.Fetch(names[0]);
  trial.model = builder.Build();
  return trial;
}

Trial WithGradients(const Trial& trial, const std::vector<std::string>& of, Draw& draw) {
  Trial extended = trial;
  extended.model.program = AppendBackward(trial.model.program, of, trial.differentiable);
  for (const auto& [name, value] : RunOnce(trial.model, trial.feeds, {.fetches = of})) {
    extended.feeds[name + "@GRAD"] = draw.Values(value.type());
    extended.differentiable.push_back(name + "@GRAD");
  }
  return extended;
}

std::string ToString(const OpCase& op_case) {
  std::string text = op_case.type;
  for (const auto& [slot, tensors] : op_case.inputs) {
    for (const Tensor& tensor : tensors) text += Format("; {} {}", slot, tensor.type());
  }
  for (const auto& [name, value] : op_case.attrs) text += Format("; {} = {}", name, value);
  return text;
}

}  // namespace scull::testing
