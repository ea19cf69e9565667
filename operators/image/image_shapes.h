#pragma once

#include "scull/op_context.h"

// The geometry of the image ops, for their shape rules and their kernels. At build time sizes may be unknown.
namespace scull::internal {

// Reads an attribute such as data_format. AnyLayout means NCHW.
bool IsChannelsLast(const OpContext& ctx, Name attribute);

// A tensor of rank 4, in either layout. A plane is one channel of one image.
struct Images {
  int64_t count = 0;
  int64_t channels = 0;
  int64_t height = 0;
  int64_t width = 0;
  bool channels_last = false;

  Shape shape() const {
    return channels_last ? Shape{count, height, width, channels} : Shape{count, channels, height, width};
  }
  constexpr int64_t pixels() const { return height * width; }
  constexpr int64_t pixel_stride() const { return channels_last ? channels : 1; }
  constexpr int64_t PlaneStart(int64_t image, int64_t channel) const {
    return channels_last ? image * pixels() * channels + channel : (image * channels + channel) * pixels();
  }
};

// How a window moves along one axis of an image.
struct Slide {
  int64_t inputs = 0;
  int64_t taps = 0;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding = 0;  // In front. What lies behind only changes the number of outputs.
  int64_t outputs = 0;

  // Outside [0, inputs), it is padding.
  constexpr int64_t InputOf(int64_t output, int64_t tap) const {
    return output * stride + tap * dilation - padding;
  }
};

struct WindowedImages {
  Images input;
  Images output;
  Slide down;
  Slide across;
};

struct ConvTransposeShape;

// Of conv2d, depthwise_conv2d and their gradients.
struct ConvShape : WindowedImages {
  explicit ConvShape(const OpContext& ctx);
  // The convolution that it transposes.
  explicit ConvShape(const ConvTransposeShape& transposed);

  // Each output pixel reads just the input pixel in its own place.
  bool is_pointwise() const {
    const auto stays = [](const Slide& slide) {
      return slide.taps == 1 && slide.stride == 1 && slide.padding == 0 && slide.outputs == slide.inputs;
    };
    return stays(down) && stays(across);
  }

  constexpr int64_t taps() const { return down.taps * across.taps; }
  constexpr int64_t group_inputs() const { return input.channels / groups; }
  constexpr int64_t group_outputs() const { return output.channels / groups; }

  int64_t groups;
};

// Of conv2d_transpose. The slides are those of the convolution that it transposes, so their inputs are the
// pixels of `output`.
struct ConvTransposeShape : WindowedImages {
  explicit ConvTransposeShape(const OpContext& ctx, bool is_output_size_known = true);
  explicit ConvTransposeShape(const ConvShape& conv)
      : WindowedImages{conv.output, conv.input, conv.down, conv.across}, groups(conv.groups) {}

  constexpr int64_t taps() const { return down.taps * across.taps; }
  constexpr int64_t group_inputs() const { return input.channels / groups; }
  constexpr int64_t group_outputs() const { return output.channels / groups; }

  int64_t groups;
};

// Of pool2d and its gradient.
struct PoolShape : WindowedImages {
  explicit PoolShape(const OpContext& ctx, bool is_ksize_known = true);
};

// The axis of X that batch_norm and its gradient keep statistics for.
int ChannelAxis(const OpContext& ctx);

// Whether batch_norm uses Mean and Variance, and not the statistics of the batch.
inline bool UsesGlobalStatistics(const auto& ctx) {
  return ctx.Bool("use_global_stats") || (ctx.Bool("is_test") && !ctx.Bool("trainable_statistics"));
}

}  // namespace scull::internal
