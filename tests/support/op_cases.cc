#include "tests/support/op_cases.h"

#include "framework/op_support.h"
#include "framework/registry.h"
#include "scull/program_builder.h"
#include "scull/transforms.h"
#include "tests/support/tensors.h"

namespace scull::testing {

Op MakeOp(const OpCase& op_case) {
  Op op{op_case.type, {}, {}, op_case.attrs};
  for (const auto& [slot, tensors] : op_case.inputs) {
    for (size_t i = 0; i < tensors.size(); ++i) op.inputs[slot].push_back(Format("{}{}", slot, i));
  }
  std::vector<std::string> outputs = op_case.outputs;
  if (outputs.empty())
    std::ranges::transform(internal::GetOp(op.type).outputs, std::back_inserter(outputs),
                           &internal::SlotInfo::name);
  for (const std::string& slot : outputs) {
    std::vector<std::string>& names = op.outputs[slot];
    names.push_back(!names.empty() ? Format("{}.{}", slot, names.size()) : slot == outputs[0] ? "out" : slot);
  }
  return op;
}

Trial MakeTrial(const OpCase& op_case, const std::vector<std::string>& parameter_slots) {
  Trial trial;
  ProgramBuilder builder;
  const Op op = MakeOp(op_case);
  const internal::OpInfo& info = internal::GetOp(op.type);
  const bool has_gradient = internal::FindSupport(info).has_gradient;
  for (const auto& [slot, tensors] : op_case.inputs) {
    const internal::SlotInfo& declared = *std::ranges::find(info.inputs, slot, &internal::SlotInfo::name);
    const bool carries_gradient =
        has_gradient && declared.CarriesGradient() && std::ranges::count(op_case.constant_inputs, slot) == 0;
    for (size_t i = 0; i < tensors.size(); ++i) {
      const Tensor& tensor = tensors[i];
      const std::string& name = op.inputs.at(slot)[i];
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
  builder.Append(op);
  for (const auto& [slot, names] : op.outputs) {
    for (const std::string& name : names) {
      builder.Fetch(name);
      if (info.outputs[IndexOf(info.outputs, slot)].CarriesGradient()) trial.differentiated.push_back(name);
    }
  }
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
