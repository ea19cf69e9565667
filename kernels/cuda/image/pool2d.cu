#include "kernels/cuda/image/image_index.h"
#include "kernels/cuda/reduction.h"
#include "kernels/pool_side.h"

namespace scull::cuda {
namespace {

struct Pool {
  explicit Pool(const KernelContext& ctx)
      : shape(ctx),
        input(shape.input),
        output(shape.output),
        is_max(ctx.String("pooling_type") == "max"),
        is_adaptive(ctx.Bool("adaptive")),
        counts_padding(!ctx.Bool("exclusive")) {}

  constexpr Side Rows(int64_t y) const { return SideOf(shape.down, y, is_adaptive, counts_padding); }
  constexpr Side Columns(int64_t x) const { return SideOf(shape.across, x, is_adaptive, counts_padding); }

  // Calls visit(element) for each in the window of an output, row by row.
  template <typename Visitor>
  __device__ void ForEachInput(const Place& place, const Visitor& visit) const {
    const Side rows = Rows(place.y);
    const Side columns = Columns(place.x);
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      for (int64_t x = columns.begin; x < columns.end; ++x) visit(input({place.image, place.channel, y, x}));
    }
  }

  // The outputs whose windows hold this place.
  constexpr Side Readers(const internal::Slide& slide, int64_t place) const {
    if (is_adaptive)
      return {place * slide.outputs / slide.inputs,
              DivideRoundingUp((place + 1) * slide.outputs, slide.inputs), 0};
    const int64_t padded = place + slide.padding;
    return {padded < slide.taps ? 0 : (padded - slide.taps) / slide.stride + 1,
            std::min(padded / slide.stride + 1, slide.outputs), 0};
  }

  bool AveragesWholeImages() const {
    const auto is_whole = [](const Side& side, int64_t size) {
      return side.end - side.begin == size && side.divisor == size;
    };
    return !is_max && shape.output.pixels() == 1 && is_whole(Rows(0), shape.input.height) &&
           is_whole(Columns(0), shape.input.width);
  }

  internal::PoolShape shape;
  ImageIndex input;
  ImageIndex output;
  bool is_max;
  bool is_adaptive;
  bool counts_padding;
};

template <typename T>
void Forward(KernelContext& ctx) {
  const Pool pool(ctx);
  const T* x = In<T>(ctx, "X");
  T* out = Out<T>(ctx, "Out");
  if (pool.AveragesWholeImages() && pool.input.size() > 0) {
    const auto pixels = static_cast<T>(pool.shape.input.pixels());
    return ReduceToShape<Sum<T>>(
        StreamOf(ctx), [=] __device__(int64_t i) { return x[i] / pixels; }, ctx.Input("X").shape(),
        ctx.Output("Out").shape(), out);
  }
  ForEach(StreamOf(ctx), pool.output.size(), [=] __device__(int64_t i) {
    const Place place = pool.output.PlaceOf(i);
    T result = pool.is_max ? std::numeric_limits<T>::lowest() : 0;
    // As in Paddle, a NaN lasts only until the next pixel.
    pool.ForEachInput(place, [&](int64_t at) {
      result = !pool.is_max ? result + x[at] : result > x[at] ? result : x[at];
    });
    out[i] = pool.is_max
                 ? result
                 : result / static_cast<T>(pool.Rows(place.y).divisor * pool.Columns(place.x).divisor);
  });
}

// Each input gathers its shares. That of a maximum goes to the first input that holds it.
template <typename T>
void Backward(KernelContext& ctx) {
  const Pool pool(ctx);
  const T* x = In<T>(ctx, "X");
  const T* out = In<T>(ctx, "Out");
  const T* out_grad = In<T>(ctx, "Out@GRAD");
  T* x_grad = Out<T>(ctx, "X@GRAD");
  const int64_t maxima = pool.is_max ? pool.output.size() : 0;
  auto* firsts = StreamOf(ctx).Scratch<int64_t>(maxima);
  ForEach(StreamOf(ctx), maxima, [=] __device__(int64_t i) {
    int64_t first = -1;
    pool.ForEachInput(pool.output.PlaceOf(i),
                      [&](int64_t at) { first = first < 0 && x[at] == out[i] ? at : first; });
    firsts[i] = first;
  });
  ForEach(StreamOf(ctx), pool.input.size(), [=] __device__(int64_t i) {
    const Place place = pool.input.PlaceOf(i);
    const Side rows = pool.Readers(pool.shape.down, place.y);
    const Side columns = pool.Readers(pool.shape.across, place.x);
    T sum = 0;
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      for (int64_t column = columns.begin; column < columns.end; ++column) {
        const int64_t at = pool.output({place.image, place.channel, row, column});
        if (!pool.is_max)
          sum += out_grad[at] / static_cast<T>(pool.Rows(row).divisor * pool.Columns(column).divisor);
        if (pool.is_max && firsts[at] == i) sum += out_grad[at];
      }
    }
    x_grad[i] = sum;
  });
}

SCULL_REGISTER_TYPED_KERNEL(pool2d, Device::kCuda, Forward, float, double);
SCULL_REGISTER_TYPED_KERNEL(pool2d_grad, Device::kCuda, Backward, float, double);

}  // namespace
}  // namespace scull::cuda
