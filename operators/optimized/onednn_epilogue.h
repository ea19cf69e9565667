#pragma once

#include "scull/op_schema.h"

// What Paddle's passes for oneDNN append to an op: an activation, a factor, and a change of shape.
namespace scull::operators {

void DeclareOneDnnEpilogue(OpSchema& schema);
// The activation and the factor.
Value FinishAsOneDnn(const Builder& b, Value x);

}  // namespace scull::operators
