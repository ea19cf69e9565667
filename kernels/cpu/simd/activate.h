#pragma once

#include "framework/activation.h"

namespace scull::cpu {

// `out` may be `x`.
void Activate(const Activation& activation, const float* x, int64_t count, float* out);

}  // namespace scull::cpu
