#pragma once

#include <cstdint>
#include <span>

#include "kernels/cpu/sort/operands.h"
#include "scull/cpu_context.h"

namespace scull::cpu::sort {

// Deals one long row, stably and on all threads, into consecutive buckets of rising keys. A bucket holds a
// small share of the row, unless its keys crowd into a small share of the row's range. Returns where each
// bucket starts and where the last one ends, in scratch memory.
template <typename T>
std::span<const int64_t> DealIntoBuckets(CpuContext& cpu, Source<T> from, int64_t count, bool descending,
                                         Target<T> to);

}  // namespace scull::cpu::sort
