#include "framework/elements.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/simd/copies.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void FillAnyLike(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  std::array<std::byte, 8> element{};
  StoreNumber(ctx.Float("value"), out.dtype(), element.data());
  const auto size = static_cast<int64_t>(SizeOf(out.dtype()));
  ctx.cpu().ParallelFor(out.size(), GrainForBytes(size), [&](const Part& part) {
    RepeatAlongRows({element.data()}, size, out.bytes() + part.begin * size, 1,
                    (part.end - part.begin) * size);
  });
}

SCULL_REGISTER_KERNEL(fill_any_like, Device::kCpu, FillAnyLike);

}  // namespace
}  // namespace scull::cpu
