#include "framework/backward.h"
#include "framework/dataflow.h"
#include "framework/graph/program_types.h"
#include "framework/op_support.h"
#include "framework/open_types.h"
#include "framework/registry.h"
#include "scull/transforms.h"
#include "tools/cli/check_op/checks.h"
#include "tools/cli/check_op/stray_writes.h"

namespace scull::cli {
namespace {

using Names = std::vector<std::string>;

// The call's program, with the ops of its gradient if it has one.
Program WithGradient(const internal::NamedCall& call) {
  Program program = internal::ProgramOf(call.op, call.inputs);
  const internal::OpInfo& op = internal::GetOp(call.op.type);
  if (!internal::FindSupport(op).has_gradient) return program;
  internal::DeclareOutputs(call.op, program.blocks[0]);
  const auto floats_of = [&](const SlotMap& slots, const std::vector<internal::SlotInfo>& schema) {
    Names names = internal::Differentiable(slots, schema);
    std::erase_if(
        names, [&](const std::string& name) { return !IsFloat(program.blocks[0].vars.at(name).type.dtype); });
    return names;
  };
  const Names of = floats_of(call.op.outputs, op.outputs);
  const Names wrt = floats_of(call.op.inputs, op.inputs);
  return of.empty() || wrt.empty() ? program : AppendBackward(program, of, wrt);
}

}  // namespace

void CheckWrites(const OpCall& call, std::mt19937_64& random) {
  const internal::NamedCall named = call.Named();
  TensorMap values = named.inputs;
  Eager eager({.reference_kernels = true});
  const Program program = WithGradient(named);
  for (const Op& op : program.blocks[0].ops) {
    OpCall step{op.type, {}, op.attrs, {}};
    for (const auto& [slot, names] : op.inputs) {
      for (const std::string& name : names) {
        // What no op has computed is the gradient that flows into an output.
        if (!values.contains(name))
          values[name] = RandomTensor(values.at(name.substr(0, name.rfind('@'))).type(), random);
        step.inputs[slot].push_back(values.at(name));
      }
    }
    Names results;
    for (const auto& [slot, names] : op.outputs) {
      step.outputs.insert(step.outputs.end(), names.size(), slot);
      results.insert(results.end(), names.begin(), names.end());
    }
    const std::string fault = FindStrayWrites(step);
    SCULL_CHECK(fault.empty(), "{}", fault);
    for (size_t i = 0; Tensor & result : step.RunOn(eager)) values[results[i++]] = std::move(result);
  }
}

void CheckShapeRule(const OpCall& call, std::mt19937_64& /*random*/) {
  const internal::NamedCall named = call.Named();
  Eager eager({.reference_kernels = true});
  const std::vector<Tensor> results = call.RunOn(eager);
  for (const bool knows_sizes : {true, false}) {
    Block block;
    for (const auto& [name, tensor] : named.inputs)
      block.vars[name] = knows_sizes ? internal::VarLike(tensor) : Var{internal::WithoutSizes(tensor.type())};
    const char* when = knows_sizes ? "before a run" : "with unknown sizes";
    try {
      internal::DeclareOutputs(named.op, block);
    } catch (const Error& error) {
      Fail("{}, the rule refuses what it accepts in a run: {}", when, error.what());
    }
    for (size_t i = 0; i < results.size(); ++i) {
      const TensorType& said = block.vars.at(named.outputs[i]).type;
      const TensorType& found = results[i].type();
      SCULL_CHECK(!said.known() || (said.dtype == found.dtype && Agree(said.shape, found.shape) &&
                                    said.lod.levels() == found.lod.levels()),
                  "{}, the rule makes {} {}, but a run makes it {}", when, named.outputs[i], said, found);
    }
  }
}

}  // namespace scull::cli
