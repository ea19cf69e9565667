#pragma once

#include "kernels/context_window.h"

namespace scull::cpu {

// Writes X@GRAD and Filter@GRAD from the nonzeros of Out@GRAD. Returns false, and leaves them undefined, if
// the dense products would be faster or if a skipped zero might have met an infinity or a NaN.
template <typename T>
bool TrySparseSequenceConvGrad(const KernelContext& ctx, const ContextWindow& window);

}  // namespace scull::cpu
