#pragma once

#include "scull/op_context.h"

namespace scull::cpu {

template <typename T>
void ReferenceSequenceConvGrad(KernelContext& ctx);

}  // namespace scull::cpu
