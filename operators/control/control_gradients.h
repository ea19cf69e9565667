#pragma once

#include "scull/grad_context.h"

// The grad makers of control flow. The gradient of a tensor array is an array too, in which a missing entry
// stands for zeros.
namespace scull::operators {

void MakeWriteGrad(GradContext& ctx);
void MakeReadGrad(GradContext& ctx);
void MakeEntryGrad(GradContext& ctx);  // Of a slice.
void MakeSelectGrad(GradContext& ctx);

}  // namespace scull::operators
