#include <cmath>

#include "kernels/cuda/reduction.h"
#include "kernels/fractional_sides.h"

namespace scull::cuda {
namespace {

using internal::Slide;

struct Voxel {
  int64_t image;
  int64_t channel;
  int64_t along[3];
};

// Where the elements of X or Out lie. An image is a volume of depth 1.
class VolumeIndex {
 public:
  VolumeIndex(const internal::Volumes& volumes, int64_t Slide::* side)
      : channels_(volumes.channels),
        pixels_(volumes.CountPixels(side)),
        height_(volumes.slides[1].*side),
        width_(volumes.slides[2].*side),
        size_(volumes.count * volumes.channels * volumes.CountPixels(side)),
        channels_last_(volumes.channels_last) {}

  constexpr int64_t size() const { return size_; }
  constexpr int64_t pixels() const { return pixels_.value(); }

  constexpr Voxel VoxelOf(int64_t element) const {
    const int64_t pixel = (channels_last_ ? element / channels_ : element) % pixels_;
    return {element / pixels_ / channels_,
            (channels_last_ ? element : element / pixels_) % channels_,
            {pixel / width_ / height_, pixel / width_ % height_, pixel % width_}};
  }

  // Calls visit(element, pixel, voxel) for each in a box of a voxel's plane, row by row.
  template <typename Visitor>
  __device__ void ForEachIn(Voxel voxel, const std::array<Side, 3>& box, const Visitor& visit) const {
    const int64_t plane =
        voxel.image * channels_.value() * pixels() + voxel.channel * (channels_last_ ? 1 : pixels());
    for (voxel.along[0] = box[0].begin; voxel.along[0] < box[0].end; ++voxel.along[0]) {
      for (voxel.along[1] = box[1].begin; voxel.along[1] < box[1].end; ++voxel.along[1]) {
        for (voxel.along[2] = box[2].begin; voxel.along[2] < box[2].end; ++voxel.along[2]) {
          const int64_t pixel =
              (voxel.along[0] * height_.value() + voxel.along[1]) * width_.value() + voxel.along[2];
          visit(plane + pixel * (channels_last_ ? channels_.value() : 1), pixel, voxel);
        }
      }
    }
  }

 private:
  Divisor channels_;
  Divisor pixels_;
  Divisor height_;
  Divisor width_;
  int64_t size_;
  bool channels_last_;
};

struct Pool {
  Pool(const KernelContext& ctx, bool pads_averages)
      : Pool(ctx, internal::PooledVolumes(ctx, ctx.Input("X").rank() - 2), pads_averages) {}
  Pool(const KernelContext& ctx, const internal::Volumes& volumes, bool pads_averages)
      : slides{volumes.slides[0], volumes.slides[1], volumes.slides[2]},
        input(volumes, &Slide::inputs),
        output(volumes, &Slide::outputs),
        is_adaptive(ctx.Bool("adaptive")),
        counts_padding(pads_averages) {}

  constexpr std::array<Side, 3> WindowOf(const Voxel& voxel) const {
    std::array<Side, 3> window{};
    for (int axis = 0; axis < 3; ++axis)
      window[axis] = SideOf(slides[axis], voxel.along[axis], is_adaptive, counts_padding);
    return window;
  }

  constexpr int64_t DivisorOf(const Voxel& voxel) const {
    const std::array<Side, 3> window = WindowOf(voxel);
    return window[0].divisor * window[1].divisor * window[2].divisor;
  }

  // Calls visit(element, pixel) for each input in the window of an output.
  template <typename Visitor>
  __device__ void ForEachInput(int64_t element, const Visitor& visit) const {
    const Voxel voxel = output.VoxelOf(element);
    input.ForEachIn(voxel, WindowOf(voxel),
                    [&](int64_t at, int64_t pixel, const Voxel& /*own*/) { visit(at, pixel); });
  }

  // The outputs whose windows hold an input.
  constexpr std::array<Side, 3> ReadersOf(const Voxel& voxel) const {
    std::array<Side, 3> readers{};
    for (int axis = 0; axis < 3; ++axis) {
      const Slide& slide = slides[axis];
      const int64_t place = voxel.along[axis];
      const int64_t padded = place + slide.padding;
      readers[axis] = is_adaptive ? Side{place * slide.outputs / slide.inputs,
                                         DivideRoundingUp((place + 1) * slide.outputs, slide.inputs), 0}
                                  : Side{padded < slide.taps ? 0 : (padded - slide.taps) / slide.stride + 1,
                                         std::min(padded / slide.stride + 1, slide.outputs), 0};
    }
    return readers;
  }

  bool AveragesWholeImages() const {
    const std::array<Side, 3> window = WindowOf({});
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t size = slides[axis].inputs;
      if (slides[axis].outputs != 1 || window[axis].end - window[axis].begin != size ||
          window[axis].divisor != size)
        return false;
    }
    return input.size() > 0;
  }

  Slide slides[3];
  VolumeIndex input;
  VolumeIndex output;
  bool is_adaptive;
  bool counts_padding;
};

// Its windows are listed by the host.
struct FractionalPool {
  FractionalPool(KernelContext& ctx, const internal::Volumes& volumes)
      : input(volumes, &Slide::inputs), output(volumes, &Slide::outputs) {
    std::ranges::transform(ListFractionalSides(ctx, volumes), sides,
                           [&](std::span<const Side> listed) { return ctx.cuda().Upload(listed); });
  }

  template <typename Visitor>
  __device__ void ForEachInput(int64_t element, const Visitor& visit) const {
    const Voxel voxel = output.VoxelOf(element);
    input.ForEachIn(voxel, {sides[0][voxel.along[0]], sides[1][voxel.along[1]], sides[2][voxel.along[2]]},
                    [&](int64_t at, int64_t pixel, const Voxel& /*own*/) { visit(at, pixel); });
  }

  VolumeIndex input;
  VolumeIndex output;
  const Side* sides[3]{};
};

template <typename T>
void MaxOrAverage(KernelContext& ctx) {
  const bool is_max = ctx.String("pooling_type") == "max";
  const Pool pool(ctx, !ctx.Bool("exclusive"));
  const T* x = In<T>(ctx, "X");
  T* out = Out<T>(ctx, "Out");
  if (!is_max && pool.AveragesWholeImages()) {
    const auto pixels = static_cast<T>(pool.input.pixels());
    return ReduceToShape<Sum<T>>(
        StreamOf(ctx), [=] __device__(int64_t i) { return x[i] / pixels; }, ctx.Input("X").shape(),
        ctx.Output("Out").shape(), out);
  }
  ForEach(StreamOf(ctx), pool.output.size(), [=] __device__(int64_t i) {
    T result = is_max ? std::numeric_limits<T>::lowest() : 0;
    // As in Paddle, a NaN lasts only until the next pixel.
    pool.ForEachInput(i, [&](int64_t at, int64_t /*pixel*/) {
      result = !is_max ? result + x[at] : result > x[at] ? result : x[at];
    });
    out[i] = is_max ? result : result / static_cast<T>(pool.DivisorOf(pool.output.VoxelOf(i)));
  });
}

template <typename T>
void LpPool(KernelContext& ctx) {
  const Pool pool(ctx, /*pads_averages=*/false);
  const auto power = static_cast<T>(ctx.Float("norm_type"));
  const T* x = In<T>(ctx, "X");
  T* out = Out<T>(ctx, "Out");
  ForEach(StreamOf(ctx), pool.output.size(), [=] __device__(int64_t i) {
    T sum = 0;
    pool.ForEachInput(i, [&](int64_t at, int64_t /*pixel*/) {
      sum += power == 2 ? x[at] * x[at] : std::pow(x[at], power);
    });
    out[i] = std::pow(sum, 1 / power);
  });
}

template <typename T, typename Windows>
void FindMaxima(const KernelContext& ctx, const Windows pool, const T* x, T* out, int32_t* mask) {
  SCULL_CHECK(pool.input.pixels() <= INT32_MAX, "the images have too many pixels for an int32 mask");
  ForEach(StreamOf(ctx), pool.output.size(), [=] __device__(int64_t i) {
    T most = std::numeric_limits<float>::lowest();
    int64_t position = -1;
    pool.ForEachInput(i, [&](int64_t at, int64_t pixel) {
      if (x[at] > most) most = x[at], position = pixel;
    });
    out[i] = most;
    if (mask != nullptr) mask[i] = static_cast<int32_t>(position);
  });
}

template <typename T>
void MaxWithIndex(KernelContext& ctx) {
  FindMaxima(ctx, Pool(ctx, /*pads_averages=*/false), In<T>(ctx, "X"), Out<T>(ctx, "Out"),
             Out<int32_t>(ctx, "Mask"));
}

template <typename T>
void FractionalMax(KernelContext& ctx) {
  FindMaxima(ctx, FractionalPool(ctx, internal::FractionalVolumes(ctx, ctx.Input("x").rank() - 2)),
             In<T>(ctx, "x"), Out<T>(ctx, "out"), Out<int32_t>(ctx, "mask"));
}

// Each input gathers its shares. Those of a maximum go to the pixels that are `chosen`, which is null for an
// average.
template <typename T, typename Pixel>
void PassBack(const KernelContext& ctx, const Pool pool, const Pixel* chosen) {
  const T* arriving = In<T>(ctx, "Out@GRAD");
  T* grad = Out<T>(ctx, "X@GRAD");
  ForEach(StreamOf(ctx), pool.input.size(), [=] __device__(int64_t i) {
    const Voxel voxel = pool.input.VoxelOf(i);
    const int64_t pixel =
        (voxel.along[0] * pool.slides[1].inputs + voxel.along[1]) * pool.slides[2].inputs + voxel.along[2];
    T sum = 0;
    pool.output.ForEachIn(voxel, pool.ReadersOf(voxel),
                          [&](int64_t at, int64_t /*pixel*/, const Voxel& reader) {
                            if (chosen == nullptr)
                              sum += arriving[at] / static_cast<T>(pool.DivisorOf(reader));
                            if (chosen != nullptr && chosen[at] == pixel) sum += arriving[at];
                          });
    grad[i] = sum;
  });
}

// A maximum's gradient goes to the first input that holds it.
template <typename T>
void MaxOrAverageGrad(KernelContext& ctx) {
  const Pool pool(ctx, !ctx.Bool("exclusive"));
  if (ctx.String("pooling_type") != "max") return PassBack<T, int64_t>(ctx, pool, nullptr);
  const T* x = In<T>(ctx, "X");
  const T* out = In<T>(ctx, "Out");
  auto* firsts = StreamOf(ctx).Scratch<int64_t>(pool.output.size());
  ForEach(StreamOf(ctx), pool.output.size(), [=] __device__(int64_t i) {
    int64_t first = -1;
    pool.ForEachInput(
        i, [&](int64_t at, int64_t pixel) { first = first < 0 && x[at] == out[i] ? pixel : first; });
    firsts[i] = first;
  });
  PassBack<T, int64_t>(ctx, pool, firsts);
}

template <typename T>
void MaxWithIndexGrad(KernelContext& ctx) {
  PassBack<T>(ctx, Pool(ctx, /*pads_averages=*/false), In<int32_t>(ctx, "Mask"));
}

SCULL_REGISTER_TYPED_KERNEL(fractional_max_pool2d, Device::kCuda, FractionalMax, float, double);
SCULL_REGISTER_TYPED_KERNEL(fractional_max_pool3d, Device::kCuda, FractionalMax, float, double);
SCULL_REGISTER_TYPED_KERNEL(max_pool2d_with_index, Device::kCuda, MaxWithIndex, float, double);
SCULL_REGISTER_TYPED_KERNEL(max_pool2d_with_index_grad, Device::kCuda, MaxWithIndexGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(max_pool3d_with_index, Device::kCuda, MaxWithIndex, float, double);
SCULL_REGISTER_TYPED_KERNEL(max_pool3d_with_index_grad, Device::kCuda, MaxWithIndexGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(pool2d, Device::kCuda, MaxOrAverage, float, double);
SCULL_REGISTER_TYPED_KERNEL(pool2d_grad, Device::kCuda, MaxOrAverageGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(pool3d, Device::kCuda, MaxOrAverage, float, double);
SCULL_REGISTER_TYPED_KERNEL(pool3d_grad, Device::kCuda, MaxOrAverageGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(private_lp_pool2d, Device::kCuda, LpPool, float, double);

}  // namespace
}  // namespace scull::cuda
