#pragma once

#include <array>
#include <cstdint>

namespace scull::cpu {

using MixFactors = std::array<float, 3>;

// out = the sum of three rows, each times its factor
using Mix = void (*)(const std::array<const float*, 3>& rows, const MixFactors& factors, int64_t width,
                     float* out);

Mix ChooseMix();

}  // namespace scull::cpu
