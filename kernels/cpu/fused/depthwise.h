#pragma once

#include "kernels/cpu/product/microkernel.h"
#include "operators/image/image_shapes.h"

namespace scull::cpu {

// A channels-last convolution in which each output channel reads the input channel of its own number.
struct Depthwise {
  // The vectors of weights, which are padded to this many channels, are always loaded whole.
  static constexpr int64_t kChannelUnit = 16;

  const internal::ConvShape& shape;
  const float* input;
  const float* weights;  // [taps, padded channels]
  float* out;
  Epilogue<float> epilogue;

  int64_t padded_channels() const {
    return (shape.input.channels + kChannelUnit - 1) / kChannelUnit * kChannelUnit;
  }
  // Lines are the rows of all the output images.
  void ComputeLines(int64_t begin, int64_t end) const;
};

}  // namespace scull::cpu
