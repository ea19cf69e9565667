#pragma once

#include <string>
#include <vector>

#include "scull/eager.h"
#include "scull/program.h"

namespace scull::internal {

// An eager call as an op, whose variables are named after their slots, since messages show them.
struct NamedCall {
  // Throws Error unless the call fits the op's schema.
  NamedCall(const std::vector<std::string>& output_slots, const std::string& type,
            const TensorSlots& input_slots, const AttributeMap& attrs);

  Op op;
  TensorMap inputs;
  std::vector<std::string> outputs;  // Those that were asked for. The op also has any that it cannot omit.
};

// The program that is fed the op's inputs, which are among `values`, and fetches its outputs.
Program ProgramOf(const Op& op, const TensorMap& values);

}  // namespace scull::internal
