#pragma once

#include "kernels/cpu/grain.h"
#include "kernels/cpu/simd/float_math.h"
#include "scull/cpu_context.h"

namespace scull::cpu {

// `x` is not empty.
template <typename T>
void SoftmaxLanes(CpuContext& cpu, const T* x, const AxisSplit& split, T* out) {
  constexpr int64_t kCostOverCopying = 8;
  const int64_t block = split.length * split.inner;
  cpu.ParallelFor(split.outer, GrainForBytes(block * sizeof(T) * kCostOverCopying), [&](const Part& part) {
    FloatMath<T>::Get().softmax(x + part.begin * block, {part.end - part.begin, split.length, split.inner},
                                out + part.begin * block);
  });
}

}  // namespace scull::cpu
