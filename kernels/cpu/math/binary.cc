#include "kernels/cpu/cast_tensor.h"
#include "kernels/cpu/map_pairs.h"
#include "kernels/pair_functions.h"
#include "operators/broadcasting.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void MapAligned(CpuContext& cpu, const Tensor& x, const Tensor& y, PairLoop loop, Tensor& out) {
  MapPairs(cpu, {x, y, AlignOperands(x.shape(), y.shape(), -1)}, loop, out);
}

template <typename T, T (*kFunction)(T, T)>
void MapXAndY(KernelContext& ctx) {
  MapAligned(ctx.cpu(), ctx.Input("x"), ctx.Input("y"), ResultLoop<T, kFunction>, ctx.Output("out"));
}

template <typename T>
void Atan2(KernelContext& ctx) {
  using Real = std::conditional_t<std::is_integral_v<T>, double, T>;
  MapAligned(ctx.cpu(), CastTo<Real>(ctx.cpu(), ctx.Input("X1")), CastTo<Real>(ctx.cpu(), ctx.Input("X2")),
             ResultLoop<Real, pairs::Angle<Real>>, ctx.Output("Out"));
}

template <typename T>
void Heaviside(KernelContext& ctx) {
  MapAligned(ctx.cpu(), ctx.Input("X"), ctx.Input("Y"), ResultLoop<T, pairs::Step<T>>, ctx.Output("Out"));
}

template <typename T>
void Copysign(KernelContext& ctx) {
  MapXAndY<T, pairs::WithSign<T>>(ctx);
}

template <typename T>
void Nextafter(KernelContext& ctx) {
  MapXAndY<T, pairs::Neighbour<T>>(ctx);
}

template <typename T>
void ShiftLeft(KernelContext& ctx) {
  MapXAndY<T, pairs::Shifts<T>::Left>(ctx);
}

template <typename T>
void ShiftRight(KernelContext& ctx) {
  (ctx.Bool("is_arithmetic") ? MapXAndY<T, pairs::Shifts<T>::RightWithSign>
                             : MapXAndY<T, pairs::Shifts<T>::Right>)(ctx);
}

SCULL_REGISTER_TYPED_KERNEL(atan2, Device::kCpu, Atan2, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(elementwise_heaviside, Device::kCpu, Heaviside, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(copysign, Device::kCpu, Copysign, float, double, uint8_t, int8_t, int16_t,
                            int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(nextafter, Device::kCpu, Nextafter, float, double);
SCULL_REGISTER_TYPED_KERNEL(bitwise_left_shift, Device::kCpu, ShiftLeft, uint8_t, int8_t, int16_t, int32_t,
                            int64_t);
SCULL_REGISTER_TYPED_KERNEL(bitwise_right_shift, Device::kCpu, ShiftRight, uint8_t, int8_t, int16_t, int32_t,
                            int64_t);

}  // namespace
}  // namespace scull::cpu
