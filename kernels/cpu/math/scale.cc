#include "kernels/affine_map.h"
#include "kernels/cpu/map_elements.h"
#include "kernels/cpu/simd/float_math.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void ReferenceScale(KernelContext& ctx) {
  MapElements<T>(ctx, AffineMap<T>(ctx));
}

template <typename T>
void Scale(KernelContext& ctx) {
  const AffineMap<T> map(ctx);
  MapStretches<T>(ctx, [&](const T* x, int64_t count, T* out) {
    FloatMath<T>::Get().affine(x, count, map.before, map.scale, map.after, out);
  });
}

SCULL_REGISTER_TYPED_KERNEL(scale, Device::kCpu, ReferenceScale, float, double, bool, uint8_t, int8_t,
                            int16_t, int32_t, int64_t)
    .MayOverwrite("X");
SCULL_REGISTER_TYPED_KERNEL(scale, Device::kCpu, Scale, float, double).Priority(kTuned).MayOverwrite("X");

}  // namespace
}  // namespace scull::cpu
