#include "kernels/cpu/tensor/reordering.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

SCULL_REGISTER_KERNEL(pixel_shuffle, Device::kCpu, Reorder<Upscaled>);
SCULL_REGISTER_KERNEL(pixel_unshuffle, Device::kCpu, Reorder<Downscaled>);
SCULL_REGISTER_KERNEL(channel_shuffle, Device::kCpu, Reorder<Shuffled>);
SCULL_REGISTER_KERNEL(channel_shuffle_grad, Device::kCpu, ReorderBack<Shuffled>);

}  // namespace
}  // namespace scull::cpu
