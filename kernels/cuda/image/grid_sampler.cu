#include "kernels/cuda/launch.h"
#include "kernels/grid_reader.h"

namespace scull::cuda {
namespace {

// An image is a volume of depth 1.
template <typename T>
void SampleGrid(KernelContext& ctx) {
  const Shape& shape = ctx.Input("X").shape();
  const int axes = shape.rank() - 2;
  const std::array<int64_t, 3> sizes{shape.back(), shape[shape.rank() - 2],
                                     shape[2]};  // In the grid's order.
  const int64_t plane_size = shape.Count(2, shape.rank());
  const Divisor places(ctx.Output("Output").shape().Count(2, shape.rank()));
  const Divisor channels(shape[1]);
  const GridReader reader(ctx);
  const T* x = In<T>(ctx, "X");
  const T* grid = In<T>(ctx, "Grid");
  T* out = Out<T>(ctx, "Output");
  ForEach(StreamOf(ctx), ctx.Output("Output").size(), [=] __device__(int64_t i) {
    const int64_t plane = i / places;
    const T* coordinates = grid + (plane / channels * places.value() + i % places) * axes;
    Neighbours along[3];
    for (int axis = 0; axis < axes; ++axis) along[axis] = reader.Read(coordinates[axis], sizes[axis]);
    T sum = 0;
    for (int corner = 0; corner < 1 << axes; ++corner) {
      int64_t pixel = 0;
      double weight = 1;
      for (int axis = axes - 1; axis >= 0 && pixel >= 0; --axis) {
        const int side = corner >> axis & 1;
        pixel = along[axis].pixels[side] < 0 ? -1 : pixel * sizes[axis] + along[axis].pixels[side];
        weight *= along[axis].weights[side];
      }
      if (pixel >= 0) sum += x[plane * plane_size + pixel] * static_cast<T>(weight);
    }
    out[i] = sum;
  });
}

SCULL_REGISTER_TYPED_KERNEL(grid_sampler, Device::kCuda, SampleGrid, float, double);

}  // namespace
}  // namespace scull::cuda
