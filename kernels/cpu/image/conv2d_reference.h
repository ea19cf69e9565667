#pragma once

#include "scull/op_context.h"

namespace scull::cpu {

template <typename T>
void ReferenceConv(KernelContext& ctx);

template <typename T>
void ReferenceConvGrad(KernelContext& ctx);

}  // namespace scull::cpu
