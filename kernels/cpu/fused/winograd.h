#pragma once

#include "framework/image_shapes.h"
#include "kernels/cpu/product/panels.h"

namespace scull::cpu {

// Whether the convolution has 3x3 windows side by side, and is large enough to gain from Winograd's method.
bool SuitsWinograd(const internal::ConvShape& conv, const Panels<float>& weights);

// Images are channels-last. `weights` are packed as for the plain product, and are transformed as they are
// needed: kept in that form, they would be four times as large, and no faster to read than to compute.
void ConvolveByWinograd(CpuContext& cpu, const internal::ConvShape& conv, const float* input,
                        const Panels<float>& weights, float* out, const Epilogue<float>& epilogue);

}  // namespace scull::cpu
