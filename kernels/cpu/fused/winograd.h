#pragma once

#include "kernels/cpu/product/panels.h"
#include "operators/image/image_shapes.h"

namespace scull::cpu {

// Whether the convolution has 3x3 windows side by side, and is large enough to gain from Winograd's method.
bool SuitsWinograd(const internal::ConvShape& conv);

// Images are channels-last. The weights are packed as for the plain product, and are transformed as they are
// needed: kept in that form, they would be four times as large, and no faster to read than to compute.
// Tiles whose inputs have too wide a range are computed by the plain product.
void ConvolveByWinograd(CpuContext& cpu, const internal::ConvShape& conv, const float* input,
                        const Panels<float>& weights, const float* gains, float* out,
                        const Epilogue<float>& epilogue);

// The gradient of such a convolution's weights, as [taps, inputs, outputs]. The outputs are a multiple of 16.
void FilterGradByWinograd(CpuContext& cpu, const internal::ConvShape& conv, const float* input,
                          const float* output_grad, float* by_tap);

}  // namespace scull::cpu
