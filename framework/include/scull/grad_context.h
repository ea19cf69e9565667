#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "scull/builder.h"
#include "scull/program.h"

namespace scull {

namespace internal {
class Gradients;
}  // namespace internal

// What a grad maker sees: one forward op, and a program to add the ops of its gradient to.
// A maker is only called if some output has a gradient and some input wants one.
class GradContext : public Builder {
 public:
  GradContext(internal::Gradients& gradients, internal::Node& forward);

  // The forward op's output. If the program left it out, the op now writes it.
  Value Result(std::string_view slot);
  // The gradient that arrives at an output, or zeros if none does.
  Value Grad(std::string_view slot);
  // Adds a term to an input's gradient. Ops that no wanted gradient needs are left out of the program.
  void AddGrad(std::string_view slot, Value term, size_t entry = 0);

  // The rest is for grad ops with several outputs, and knows variables by their names.
  using Names = std::vector<std::string>;

  Names Input(std::string_view slot) const;
  // If the program left this output out, the forward op now writes it.
  Names Output(std::string_view slot);

  bool HasOutputGrad(std::string_view slot) const;
  // The gradients that arrive at an output slot; zeros stand in where none does. If the program left the
  // output out, the zeros are shaped like the input slot `zeros_like`.
  Names OutputGrad(std::string_view slot, std::string_view zeros_like = {});

  bool WantsInputGrad(std::string_view slot) const;
  // New variables for an input slot's gradients, which an appended op must write. An entry that is not wanted
  // is kNoVariable, and the list is empty if none is. What several calls return is summed.
  Names InputGrad(std::string_view slot);

  Names Temporary();

  // Adds an op, unless it has no outputs. Beside `attrs`, it gets those of the forward op's attributes and
  // overriding tensors that its own schema declares too.
  void Append(const std::string& type, const SlotMap& inputs, const SlotMap& outputs,
              const AttributeMap& attrs = {});

 private:
  internal::Gradients& gradients_;
};

// The maker for most ops: appends TYPE_grad, and fills the slots of its schema by their names. "X" and "Out"
// get the forward op's; the input "Out@GRAD" and the output "X@GRAD" get their gradients.
void MakeGradFromSchema(GradContext& context);

}  // namespace scull
