#include "framework/dataflow.h"
#include "tools/cli/check_op/checks.h"
#include "tools/cli/check_op/stray_writes.h"

namespace scull::cli {

void CheckWrites(const OpCall& call, std::mt19937_64& /*random*/) {
  const std::string fault = FindStrayWrites(call);
  SCULL_CHECK(fault.empty(), "{}", fault);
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
