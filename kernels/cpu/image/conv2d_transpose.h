#pragma once

#include <memory>
#include <span>

#include "kernels/cpu/product/panels.h"
#include "operators/image/image_shapes.h"

namespace scull::cpu {

// A float32 Filter of conv2d_transpose that is not empty, laid out for ConvolveTransposed.
struct TransposedFilter {
  // In scratch memory.
  static TransposedFilter ForOneUse(CpuContext& cpu, const Tensor& filter, int64_t groups);
  static std::shared_ptr<const TransposedFilter> ForKeeping(const Tensor& filter, int64_t groups);

  // For each group, [inputs, taps * outputs]. None if each group has one input and one output.
  std::span<const Panels<float>> matrices{};
  const float* depthwise = nullptr;  // In that case, [taps, channels].
};

// Both images are NHWC, whatever `conv` says, and not empty.
void ConvolveTransposed(CpuContext& cpu, const internal::ConvTransposeShape& conv, const float* input,
                        const TransposedFilter& filter, float* output);

}  // namespace scull::cpu
