#pragma once

#include "scull/program.h"
#include "tests/support/draw.h"

// Random calls of every forward op. One description serves the tests of kernels, gradients and shape rules.
namespace scull::testing {

struct OpCase {
  std::string type;
  std::map<std::string, std::vector<Tensor>> inputs;
  AttributeMap attrs{};
  // The slots to compute, if not all in the schema's order. Name a list once for each of its tensors.
  std::vector<std::string> outputs{};
  // Slots that get no gradient in this case, though the schema lets one through.
  std::vector<std::string> constant_inputs{};
  // False if the grad op has a grad maker which refuses this case, or a part of a lowering has none.
  bool has_second_order = true;
  // Whether the rank of a result follows from the ranks of the inputs.
  bool rank_is_foreseeable = true;
};

struct CaseSize {
  DType dtype;                // float32 or float64.
  int64_t elements;           // About the most that a tensor has.
  bool other_dtypes = false;  // Lets an op that takes more dtypes use any of them.
};

std::vector<std::string> OpsWithCases();
OpCase DrawCase(const std::string& type, Draw& draw, CaseSize size);

// Variables are named after their slots, as the input "X0" and the output "Indices". The first output is
// "out".
Op MakeOp(const OpCase& op_case);

struct Trial {
  Model model;  // Fetches the case's outputs.
  TensorMap feeds;
  std::vector<std::string> differentiable;
  std::vector<std::string> differentiated{};  // The outputs that a gradient may flow back from.
};

// Inputs in `parameter_slots` are stored with the model.
// The rest are feeds, whose sizes are declared unknown.
Trial MakeTrial(const OpCase& op_case, const std::vector<std::string>& parameter_slots = {});

// Extends the trial by the gradients of `of`, with random gradients flowing in.
Trial WithGradients(const Trial& trial, const std::vector<std::string>& of, Draw& draw);

std::string ToString(const OpCase& op_case);

}  // namespace scull::testing
