#include "kernels/cpu/math/complex_elements.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void Cast(KernelContext& ctx) { CastRealOrComplex(ctx.cpu(), ctx.Input("X"), ctx.Output("Out")); }

SCULL_REGISTER_KERNEL(cast, Device::kCpu, Cast);

}  // namespace
}  // namespace scull::cpu
