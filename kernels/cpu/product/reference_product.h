#pragma once

#include "kernels/cpu/product/matrix_view.h"

namespace scull::cpu {

// The plain product, for float, double, int32_t and int64_t. `out` is [left.rows, right.columns].
template <typename T>
void ReferenceMultiply(const MatrixView<T>& left, const MatrixView<T>& right, T* out, Write write);

}  // namespace scull::cpu
