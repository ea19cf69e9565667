#pragma once

#include <string>

#include "scull/program.h"

namespace scull {

// Writes a model op by op. Each op is checked, and its outputs' types inferred, as it is added.
// Variables are known by their names, which the methods return.
class ProgramBuilder {
 public:
  // A size of kUnknownSize may differ from run to run.
  std::string Feed(const std::string& name, DType dtype, const Shape& shape, int lod_level = 0);
  std::string Parameter(const std::string& name, Tensor value);

  // Adds an op and returns its first output, which is called `name` if one is given.
  std::string Call(const std::string& type, SlotMap inputs, AttributeMap attrs = {},
                   const std::string& name = "");
  // Adds an op whose outputs you name yourself.
  void Append(Op op);

  void Fetch(const std::string& name);

  const TensorType& TypeOf(const std::string& name) const;
  Model Build() const { return model_; }

 private:
  void Declare(const std::string& name, Var var);

  Model model_;
};

}  // namespace scull
