#pragma once

#include "scull/cpu_context.h"
#include "scull/tensor.h"

namespace scull::cpu {

// Fills `out`, which is not empty, with elements of its own dtype, of at most 8 bytes. `shape` is theirs, at
// its rank.
void BroadcastCopy(CpuContext& cpu, const std::byte* elements, const Shape& shape, Tensor& out);

}  // namespace scull::cpu
