#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "scull/program.h"

namespace scull {

namespace internal {
class GradientLedger;
}  // namespace internal

// What a grad maker sees: one forward op, and a program to add the ops of its gradient to.
// A maker is only called if some output has a gradient and some input wants one.
class GradContext {
 public:
  using Names = std::vector<std::string>;

  GradContext(internal::GradientLedger& ledger, Op& forward);

  const std::string& type() const { return forward_.type; }
  const Attribute& Attr(std::string_view name) const;
  bool Bool(std::string_view name) const { return Attr(name) == Attribute(true); }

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
  void Append(const std::string& type, SlotMap inputs, SlotMap outputs, AttributeMap attrs = {});

 private:
  internal::GradientLedger& ledger_;
  Op& forward_;
  AttributeMap attrs_;
};

// The maker for most ops: appends TYPE_grad, and fills the slots of its schema by their names. "X" and "Out"
// get the forward op's; the input "Out@GRAD" and the output "X@GRAD" get their gradients.
void MakeGradFromSchema(GradContext& context);

}  // namespace scull
