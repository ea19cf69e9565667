#include "framework/elements.h"
#include "kernels/cpu/map_elements.h"
#include "kernels/cpu/simd/float_math.h"
#include "kernels/wrapping.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// (x + before) * scale + after
template <typename T>
struct Coefficients {
  explicit Coefficients(const KernelContext& ctx) : scale(Convert(ctx.Float("scale"))) {
    (ctx.Bool("bias_after_scale") ? after : before) = Convert(ctx.Float("bias"));
  }

  static T Convert(double value) {
    if constexpr (std::is_integral_v<T>) {
      int64_t whole = 0;
      StoreNumber(value, DType::kInt64, &whole);
      return static_cast<T>(whole);
    }
    return static_cast<T>(value);
  }

  T scale;
  // Adding -0 changes nothing, not even the sign of a zero.
  T before = static_cast<T>(-0.0);
  T after = static_cast<T>(-0.0);
};

template <typename T>
void ReferenceScale(KernelContext& ctx) {
  const Coefficients<T> c(ctx);
  MapElements<T>(
      ctx, [c](T x) { return WrappingAdd(WrappingMultiply(WrappingAdd(x, c.before), c.scale), c.after); });
}

template <typename T>
void Scale(KernelContext& ctx) {
  const Coefficients<T> c(ctx);
  MapStretches<T>(ctx, [&](const T* x, int64_t count, T* out) {
    FloatMath<T>::Get().affine(x, count, c.before, c.scale, c.after, out);
  });
}

SCULL_REGISTER_TYPED_KERNEL(scale, Device::kCpu, ReferenceScale, float, double, bool, uint8_t, int8_t,
                            int16_t, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(scale, Device::kCpu, Scale, float, double).Priority(kTuned);

}  // namespace
}  // namespace scull::cpu
