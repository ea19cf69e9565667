#include "kernels/affine_map.h"
#include "kernels/cuda/map_elements.h"

namespace scull::cuda {
namespace {

template <typename T>
void Scale(KernelContext& ctx) {
  MapElements<T>(ctx, AffineMap<T>(ctx));
}

SCULL_REGISTER_TYPED_KERNEL(scale, Device::kCuda, Scale, float, double, bool, uint8_t, int8_t, int16_t,
                            int32_t, int64_t);

}  // namespace
}  // namespace scull::cuda
