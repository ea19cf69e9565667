#pragma once

#include "kernels/cpu/fused/packed_filter.h"
#include "operators/image/image_shapes.h"

namespace scull::cpu {

// Whether the convolution's windows lie side by side, and are large enough to gain from Fourier transforms.
bool SuitsFourier(const internal::ConvShape& conv, const PackedFilter& filter);

// As ConvolveByWinograd. A 9x9 window takes 8 multiplications instead of 81, and a 5x5 one 3.6 instead of 25.
void ConvolveByFourier(CpuContext& cpu, const internal::ConvShape& conv, const float* input,
                       const PackedFilter& filter, float* out, const Epilogue<float>& epilogue);

}  // namespace scull::cpu
