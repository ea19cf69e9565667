#pragma once

#include "kernels/cpu/grain.h"
#include "kernels/cpu/simd/copies.h"
#include "scull/cpu_context.h"
#include "scull/tensor.h"

namespace scull::cpu {

// The two have the same size and dtype.
inline void CopyTensor(CpuContext& cpu, const Tensor& from, Tensor& to) {
  const auto bytes = static_cast<int64_t>(to.byte_size());
  cpu.ParallelFor(bytes, GrainForBytes(1), [&](const Part& part) {
    CopyRows({from.bytes() + part.begin}, {to.bytes() + part.begin}, 1, part.end - part.begin,
             ChooseStores(2 * bytes));
  });
}

}  // namespace scull::cpu
