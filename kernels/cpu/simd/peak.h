#pragma once

#include <cstdint>

namespace scull::cpu {

// Does nothing but float32 multiply-adds, as fast as this core can in the chosen instruction set. Returns the
// flops done.
int64_t RunAtPeak(int64_t steps);

}  // namespace scull::cpu
