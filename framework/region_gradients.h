#pragma once

#include "framework/gradients.h"

namespace scull::internal {

// The gradient of a branch is a branch on the same condition, and that of a loop a loop that goes through the
// rounds backwards. The forward node gets further outputs, which keep what the gradient needs of its body.
void DifferentiateBody(Gradients& gradients, Node& forward);

// Whether it is the result of a loop or a branch, and had no value before that.
bool MayLackValue(Value value);

// As a program has it: a variable that nothing has assigned.
Value NewEmptyArray(Graph& graph, DType dtype);

}  // namespace scull::internal
