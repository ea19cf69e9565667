#include "framework/elements.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/sequence/sequences.h"
#include "operators/image/image_shapes.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

using internal::Slide;

// Axis 0 runs down the image, and axis 1 across.
Slide SlideAlong(const KernelContext& ctx, int64_t image, int axis) {
  const Shape& shape = ctx.Input("X").shape();
  Slide slide{.inputs = shape[2 + axis],
              .taps = ctx.Ints("kernels")[axis],
              .stride = ctx.Ints("strides")[axis],
              .padding = ctx.Ints("paddings")[axis]};
  int64_t size = slide.inputs;
  if (const Tensor* y = ctx.OptionalInput("Y"); y != nullptr && shape[0] > 1) {
    const Number own = ReadElement(*y, 2 * image + axis);
    SCULL_CHECK(own >= 0 && own <= INT32_MAX, "Y holds {}, which is not the size of an image",
                SpellNumber(own));
    size = DivideRoundingUp(static_cast<int64_t>(own), ctx.Ints("out_stride")[axis]);
  }
  const int64_t paddings = slide.padding + ctx.Ints("paddings")[2 + axis];
  SCULL_CHECK(size <= INT64_MAX - paddings, "the size of the padded image overflows");
  slide.outputs = (size + paddings - slide.taps) / slide.stride + 1;
  SCULL_CHECK(slide.outputs >= 0, "a window of {} does not fit into image {}, which with padding measures {}",
              slide.taps, image, size + paddings);
  return slide;
}

// Returns the end of what it wrote.
template <typename T>
T* CopyWindow(const T* plane, const Slide& down, const Slide& across, int64_t y, int64_t x, T* out) {
  for (int64_t i = 0; i < down.taps; ++i) {
    const int64_t row = down.InputOf(y, i);
    for (int64_t j = 0; j < across.taps; ++j) {
      const int64_t column = across.InputOf(x, j);
      const bool is_inside = row >= 0 && row < down.inputs && column >= 0 && column < across.inputs;
      *out++ = is_inside ? plane[row * across.inputs + column] : 0;
    }
  }
  return out;
}

template <typename T>
void Im2Sequence(KernelContext& ctx) {
  const Tensor& images = ctx.Input("X");
  const int64_t count = images.shape()[0];
  const int64_t channels = images.shape()[1];
  const std::span offsets = ScratchOffsets(ctx.cpu(), count);
  for (int64_t image = 0; image < count; ++image) {
    const int64_t places =
        Shape{SlideAlong(ctx, image, 0).outputs, SlideAlong(ctx, image, 1).outputs}.Count();
    SCULL_CHECK(!__builtin_add_overflow(offsets[image], places, &offsets[image + 1]),
                "the number of rows overflows");
  }
  const int64_t width = Shape(ctx.Ints("kernels")).Append(channels).Count();
  Tensor& sequences = SizeSequences(ctx, "Out", images.dtype(), {width}, offsets);
  if (sequences.size() == 0) return;
  const int64_t pixels = images.shape().Count(2, 4);
  const int64_t grain = GrainForBytes(static_cast<int64_t>(sequences.byte_size()) / count);
  ctx.cpu().ParallelFor(count, grain, [&](const Part& part) {
    T* out = sequences.data<T>() + offsets[part.begin] * width;
    for (int64_t image = part.begin; image < part.end; ++image) {
      const Slide down = SlideAlong(ctx, image, 0);
      const Slide across = SlideAlong(ctx, image, 1);
      const T* planes = images.data<T>() + image * channels * pixels;
      for (int64_t place = 0; place < down.outputs * across.outputs; ++place) {
        const int64_t y = place / across.outputs;
        const int64_t x = place % across.outputs;
        for (int64_t channel = 0; channel < channels; ++channel)
          out = CopyWindow(planes + channel * pixels, down, across, y, x, out);
      }
    }
  });
}

SCULL_REGISTER_TYPED_KERNEL(im2sequence, Device::kCpu, Im2Sequence, float, double);

}  // namespace
}  // namespace scull::cpu
