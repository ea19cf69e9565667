#pragma once

#include <memory>
#include <vector>

#include "kernels/cpu/product/panels.h"
#include "operators/image/image_shapes.h"

namespace scull::cpu {

// A float32 Filter of conv2d_transpose that is not empty, laid out for ConvolveTransposed.
struct TransposedFilter {
  TransposedFilter(const Tensor& filter, int64_t groups);

  // For each group, [inputs, taps * outputs]. None if each group has one input and one output.
  std::vector<std::shared_ptr<const Panels<float>>> matrices;
  std::vector<float> depthwise;  // In that case, [taps, channels].
};

// Both images are NHWC, whatever `conv` says, and not empty.
void ConvolveTransposed(CpuContext& cpu, const internal::ConvTransposeShape& conv, const float* input,
                        const TransposedFilter& filter, float* output);

}  // namespace scull::cpu
