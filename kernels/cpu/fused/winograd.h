#pragma once

#include "kernels/cpu/fused/packed_filter.h"
#include "operators/image/image_shapes.h"

namespace scull::cpu {

// Whether the convolution has 3x3 windows side by side, and is large enough to gain from Winograd's method.
bool SuitsWinograd(const internal::ConvShape& conv, const PackedFilter& filter);

// Images are channels-last. The weights are packed as for the plain product, and are transformed as they are
// needed: kept in that form, they would be four times as large, and no faster to read than to compute.
// Tiles whose inputs have too wide a range are computed by the plain product.
void ConvolveByWinograd(CpuContext& cpu, const internal::ConvShape& conv, const float* input,
                        const PackedFilter& filter, float* out, const Epilogue<float>& epilogue);

}  // namespace scull::cpu
