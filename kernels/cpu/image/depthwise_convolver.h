#pragma once

#include "kernels/cpu/image/convolution.h"

namespace scull::cpu {

// For float32 depthwise convolutions whose weights change from run to run. One image at a time is brought
// into channels-last form, in which it stays in the cache.
struct DepthwiseConvolver {
  static bool Suits(const Convolution& conv);
  static void Forward(CpuContext& cpu, const Convolution& conv, Tensor& output);
  // The weights must be finite.
  static void Backward(CpuContext& cpu, const Convolution& conv, const ConvGrads& grads);
};

}  // namespace scull::cpu
