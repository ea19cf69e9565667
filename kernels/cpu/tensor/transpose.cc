#include "kernels/cpu/tensor/reordering.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

SCULL_REGISTER_KERNEL(transpose2, Device::kCpu, ReferenceReorder<Transposed>);
SCULL_REGISTER_KERNEL(transpose2, Device::kCpu, Reorder<Transposed>).Priority(kTuned);
SCULL_REGISTER_KERNEL(transpose2_grad, Device::kCpu, ReorderBack<Transposed>);
SCULL_REGISTER_KERNEL(transpose_grad, Device::kCpu, ReorderBack<Transposed>);

}  // namespace
}  // namespace scull::cpu
