#include "kernels/cpu/grain.h"
#include "kernels/cpu/integers.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

int64_t ReadPosition(const Integers& positions, int64_t index, int64_t pixels) {
  const int64_t pixel = positions[index];
  SCULL_CHECK(pixel >= 0 && pixel < pixels, "Indices holds {}, but Out's images have {} pixels", pixel,
              pixels);
  return pixel;
}

template <typename T>
void Unpool(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  Tensor& out = ctx.Output("Out");
  const Integers positions(ctx.Input("Indices"));
  const int64_t inputs = x.shape().Count(2, x.rank());
  const int64_t outputs = out.shape().Count(2, x.rank());
  const T* values = x.data<T>();
  ctx.cpu().ParallelFor(x.shape().Count(0, 2), GrainForBytes(outputs * sizeof(T)), [&](const Part& part) {
    for (int64_t index = part.begin; index < part.end; ++index) {
      T* plane = out.data<T>() + index * outputs;
      std::fill_n(plane, outputs, T{0});
      for (int64_t i = index * inputs; i < (index + 1) * inputs; ++i)
        plane[ReadPosition(positions, i, outputs)] = values[i];
    }
  });
}

// As in Paddle, an element gets the gradient of its place even if a later one has overwritten it.
template <typename T>
void UnpoolGrad(KernelContext& ctx) {
  const Tensor& arriving = ctx.Input("Out@GRAD");
  Tensor& grad = ctx.Output("X@GRAD");
  const Integers positions(ctx.Input("Indices"));
  const int64_t inputs = grad.shape().Count(2, grad.rank());
  const int64_t outputs = arriving.shape().Count(2, grad.rank());
  const T* planes = arriving.data<T>();
  T* values = grad.data<T>();
  ctx.cpu().ParallelFor(grad.size(), GrainForBytes(4 * sizeof(T)), [&](const Part& part) {
    for (int64_t i = part.begin; i < part.end; ++i)
      values[i] = planes[i / inputs * outputs + ReadPosition(positions, i, outputs)];
  });
}

SCULL_REGISTER_TYPED_KERNEL(unpool, Device::kCpu, Unpool, float, double, int64_t);
SCULL_REGISTER_TYPED_KERNEL(unpool3d, Device::kCpu, Unpool, float, double, int64_t);
SCULL_REGISTER_TYPED_KERNEL(unpool3d_grad, Device::kCpu, UnpoolGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(unpool_grad, Device::kCpu, UnpoolGrad, float, double);

}  // namespace
}  // namespace scull::cpu
