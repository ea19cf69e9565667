#include "kernels/cpu/math/complex_elements.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void FillAnyLike(KernelContext& ctx) { FillRealOrComplex(ctx.cpu(), ctx.Float("value"), ctx.Output("Out")); }

SCULL_REGISTER_KERNEL(fill_any_like, Device::kCpu, FillAnyLike);

}  // namespace
}  // namespace scull::cpu
