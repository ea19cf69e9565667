#pragma once

#include "kernels/cpu/product/product.h"

// Winograd's F(2, 3) and F(2, 2), for rows that are windows sliding along sequences. Two neighbouring windows
// of three taps then take four products instead of six. Each result is made of its own window's pieces alone,
// so an outlier reaches no other.
namespace scull::cpu {

// out [windows.rows, first_tap.columns] = windows * the stack of matrices that begins with `first_tap`.
// Returns false, and leaves `out` undefined, if the plain product is faster or a result is not finite.
bool TrySlidingProduct(CpuContext& cpu, const GatheredMatrix<float>& windows, int64_t sequences,
                       const MatrixView<float>& first_tap, float* out, const Epilogue<float>& epilogue = {});

}  // namespace scull::cpu
