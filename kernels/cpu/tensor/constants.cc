#include "kernels/cpu/math/complex_elements.h"
#include "operators/tensor/attribute_values.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void FillConstant(KernelContext& ctx) { FillRealOrComplex(ctx.cpu(), ReadFillValue(ctx), ctx.Output("Out")); }

void FillForBatch(KernelContext& ctx) {
  FillRealOrComplex(ctx.cpu(), ReadSpelledValue(ctx), ctx.Output("Out"));
}

void AssignValue(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  ReadListedValues(ctx).Store(out.dtype(), out.bytes());
}

SCULL_REGISTER_KERNEL(fill_constant, Device::kCpu, FillConstant);
SCULL_REGISTER_KERNEL(assign_value, Device::kCpu, AssignValue);
SCULL_REGISTER_KERNEL(fill_constant_batch_size_like, Device::kCpu, FillForBatch);

}  // namespace
}  // namespace scull::cpu
