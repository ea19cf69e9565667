#pragma once

#include <cstdint>

#include "scull/cpu_context.h"

namespace scull::cpu {

// x is [outer, length, inner] row-major; each lane along the middle axis is sorted by itself. `indices` gets
// each element's position in its lane, and `sorted` its bits. Ties keep their order in both directions; NaNs
// tie and rank highest, and -0 ties with +0. The three arrays must not overlap.
template <typename T>  // float, double, int32_t or int64_t
void SortLanes(CpuContext& cpu, const T* x, int64_t outer, int64_t length, int64_t inner, bool descending,
               T* sorted, int64_t* indices);

}  // namespace scull::cpu
