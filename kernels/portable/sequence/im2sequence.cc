#include "framework/elements.h"
#include "kernels/cpu/sequence/sequences.h"
#include "kernels/divisor.h"
#include "kernels/portable/device.h"
#include "operators/image/image_shapes.h"

namespace scull::portable {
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
    const int64_t step = ctx.Ints("out_stride")[axis];
    size = (static_cast<int64_t>(own) + step - 1) / step;
  }
  const int64_t paddings = slide.padding + ctx.Ints("paddings")[2 + axis];
  SCULL_CHECK(size <= INT64_MAX - paddings, "the size of the padded image overflows");
  slide.outputs = (size + paddings - slide.taps) / slide.stride + 1;
  SCULL_CHECK(slide.outputs >= 0, "a window of {} does not fit into image {}, which with padding measures {}",
              slide.taps, image, size + paddings);
  return slide;
}

struct Image {
  Slide down;
  Slide across;
  Divisor columns;  // Of its windows.
  int64_t first_row;
};

template <typename T>
SCULL_ON_DEVICE void CopyWindow(const T* plane, const Image& image, int64_t place, T* out) {
  const Slide& down = image.down;
  const Slide& across = image.across;
  for (int64_t i = 0; i < down.taps; ++i) {
    const int64_t row = down.InputOf(place / image.columns, i);
    for (int64_t j = 0; j < across.taps; ++j) {
      const int64_t column = across.InputOf(place % image.columns, j);
      const bool is_inside = row >= 0 && row < down.inputs && column >= 0 && column < across.inputs;
      *out++ = is_inside ? plane[row * across.inputs + column] : 0;
    }
  }
}

template <typename T>
void Im2Sequence(KernelContext& ctx) {
  const Shape& shape = ctx.Input("X").shape();
  const int64_t count = shape[0];
  const std::span offsets = cpu::ScratchOffsets(ctx.cpu(), count);
  const std::span listed(ctx.cpu().Scratch<Image>(count), count);
  for (int64_t i = 0; i < count; ++i) {
    const Slide down = SlideAlong(ctx, i, 0);
    const Slide across = SlideAlong(ctx, i, 1);
    listed[i] = {down, across, Divisor(across.outputs), offsets[i]};
    const int64_t places = Shape{down.outputs, across.outputs}.Count();
    SCULL_CHECK(places <= INT64_MAX - offsets[i], "the number of rows overflows");
    offsets[i + 1] = offsets[i] + places;
  }
  const int64_t width = Shape(ctx.Ints("kernels")).Append(shape[1]).Count();
  Tensor& sequences = cpu::SizeSequences(ctx, "Out", DTypeOf<T>(), {width}, offsets);
  if (sequences.size() == 0) return;
  const Image* images = Upload<Image>(ctx, listed);
  const int64_t channels = shape[1];
  const int64_t pixels = shape.Count(2, 4);
  const int64_t window = width / channels;
  const T* x = ctx.Input("X").data<T>();
  T* out = sequences.data<T>();
  ForEachTeam(
      ctx, count, offsets.back() / count, 8 * width, [=] SCULL_ON_DEVICE(const Team& team, int64_t index) {
        const Image image = images[index];
        team.ForEach(image.down.outputs * image.across.outputs, [&](int64_t place) {
          T* row = out + (image.first_row + place) * width;
          for (int64_t channel = 0; channel < channels; ++channel)
            CopyWindow(x + (index * channels + channel) * pixels, image, place, row + channel * window);
        });
      });
}

SCULL_REGISTER_TYPED_KERNEL(im2sequence, kDevice, Im2Sequence, float, double);

}  // namespace
}  // namespace scull::portable
