#pragma once

#include "framework/elements.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/simd/copies.h"
#include "scull/op_context.h"

namespace scull::cpu {

inline void FillTensor(CpuContext& cpu, Number value, Tensor& out) {
  std::array<std::byte, 8> element{};
  StoreNumber(value, out.dtype(), element.data());
  const auto size = static_cast<int64_t>(SizeOf(out.dtype()));
  cpu.ParallelFor(out.size(), GrainForBytes(size), [&](const Part& part) {
    RepeatAlongRows({element.data()}, size, out.bytes() + part.begin * size, 1,
                    (part.end - part.begin) * size);
  });
}

// For gradients that a kernel adds its terms to.
inline void ClearWanted(const KernelContext& ctx, std::initializer_list<Name> outputs) {
  for (const Name slot : outputs) {
    if (Tensor* output = ctx.OptionalOutput(slot)) FillTensor(ctx.cpu(), 0, *output);
  }
}

}  // namespace scull::cpu
