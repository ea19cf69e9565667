#pragma once

#include "scull/cpu_context.h"
#include "scull/tensor.h"

namespace scull::cpu {

struct BroadcastBlock;

// Writes out a block's first operand, whose elements have `size` bytes.
// The block is part of a copy of `total_bytes`.
void CopyBlock(const BroadcastBlock& block, const std::byte* elements, int64_t size, std::byte* to,
               int64_t total_bytes);

// Fills `out`, which is not empty, with elements of its own dtype, of at most 8 bytes. `shape` is theirs, at
// its rank.
void BroadcastCopy(CpuContext& cpu, const std::byte* elements, const Shape& shape, Tensor& out);

}  // namespace scull::cpu
