#include "kernels/axis_split.h"
#include "kernels/cpu/grain.h"
#include "kernels/local_response.h"
#include "operators/image/image_shapes.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void AffineChannel(KernelContext& ctx) {
  const AxisSplit split = SplitAt(ctx.Input("X").shape(), ctx.String("data_layout") == "NCHW" ? 1 : -1);
  const T* x = ctx.Input("X").data<T>();
  const T* scale = ctx.Input("Scale").data<T>();
  const T* bias = ctx.Input("Bias").data<T>();
  T* out = ctx.Output("Out").data<T>();
  // A row is a pixel's channels, or a channel's pixels.
  const int64_t width = split.inner == 1 ? split.length : split.inner;
  ctx.cpu().ParallelFor(split.size() / width, GrainForBytes(width * sizeof(T)), [=](const Part& part) {
    for (int64_t row = part.begin; row < part.end; ++row) {
      const T* from = x + row * width;
      T* __restrict to = out + row * width;
      if (split.inner == 1) {
        for (int64_t i = 0; i < width; ++i) to[i] = from[i] * scale[i] + bias[i];
      } else {
        const int64_t channel = row % split.length;
        for (int64_t i = 0; i < width; ++i) to[i] = from[i] * scale[channel] + bias[channel];
      }
    }
  });
}

template <typename T>
void Lrn(KernelContext& ctx) {
  const LocalResponse<T> response(ctx);
  const AxisSplit split = response.split;
  ctx.cpu().ParallelFor(split.outer * split.length, GrainForBytes(64 * split.inner), [=](const Part& part) {
    for (int64_t plane = part.begin; plane < part.end; ++plane) {
      for (int64_t i = plane * split.inner; i < (plane + 1) * split.inner; ++i)
        response(i, plane % split.length);
    }
  });
}

SCULL_REGISTER_TYPED_KERNEL(affine_channel, Device::kCpu, AffineChannel, float, double);
SCULL_REGISTER_TYPED_KERNEL(lrn, Device::kCpu, Lrn, float, double);

}  // namespace
}  // namespace scull::cpu
