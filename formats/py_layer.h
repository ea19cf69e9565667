#pragma once

#include <string>

#include "scull/program.h"

namespace scull::internal {

// Makes a conditional_block a branch that is always taken, through which no gradient may pass: the layer has
// a backward of its own, which files lack. Returns the op that must come before it.
inline Op RunAsPyLayer(Op& branch, const std::string& condition) {
  branch.inputs["Cond"] = {condition};
  branch.attrs.insert({{"is_scalar_condition", true}, {"is_py_layer", true}});
  return {"fill_constant",
          {},
          {{"Out", {condition}}},
          {{"shape", std::vector<int64_t>{1}}, {"dtype", static_cast<int>(DType::kBool)}, {"value", 1.0F}}};
}

}  // namespace scull::internal
