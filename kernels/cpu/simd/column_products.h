#pragma once

#include "kernels/cpu/simd/sums.h"

namespace scull::cpu {

// sums[c] += the sum of x[r][c] * y[r][c], where the rows of y follow one another.
using AddColumnProducts = void (*)(const RowBlock<float>& x, const float* y, float* sums);

AddColumnProducts ChooseColumnProducts();

}  // namespace scull::cpu
