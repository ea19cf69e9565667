#include "kernels/cuda/launch.h"
#include "kernels/lane_index.h"
#include "kernels/local_response.h"

namespace scull::cuda {
namespace {

template <typename T>
void AffineChannel(KernelContext& ctx) {
  const LaneIndex channels(SplitAt(ctx.Input("X").shape(), ctx.String("data_layout") == "NCHW" ? 1 : -1));
  const T* x = In<T>(ctx, "X");
  const T* scale = In<T>(ctx, "Scale");
  const T* bias = In<T>(ctx, "Bias");
  Tabulate(StreamOf(ctx), ctx.Input("X").size(), Out<T>(ctx, "Out"), [=] __device__(int64_t i) {
    return x[i] * scale[channels.PositionOf(i)] + bias[channels.PositionOf(i)];
  });
}

template <typename T>
void Lrn(KernelContext& ctx) {
  const LocalResponse<T> response(ctx);
  const LaneIndex channels(response.split);
  ForEach(StreamOf(ctx), response.split.size(),
          [=] __device__(int64_t i) { response(i, channels.PositionOf(i)); });
}

SCULL_REGISTER_TYPED_KERNEL(lrn, Device::kCuda, Lrn, float, double);
SCULL_REGISTER_TYPED_KERNEL(affine_channel, Device::kCuda, AffineChannel, float, double);

}  // namespace
}  // namespace scull::cuda
