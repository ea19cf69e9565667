#pragma once

#include "kernels/cpu/product/microkernel.h"
#include "kernels/cpu/simd/sums.h"

namespace scull::cpu {

// Applies an epilogue to rows in memory, after multiplying each column by its `scale` if there is one. `out`
// and the residual are laid out like `rows`, and `out` may be the same.
void Finish(const RowBlock<float>& rows, const Epilogue<float>& epilogue, float* out,
            const float* scale = nullptr);
void Finish(const RowBlock<double>& rows, const Epilogue<double>& epilogue, double* out,
            const double* scale = nullptr);

}  // namespace scull::cpu
