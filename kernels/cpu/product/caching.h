#pragma once

#include <cstdint>

namespace scull::cpu {

// A right operand up to this size stays in the second-level cache while the left one passes.
inline constexpr int64_t kMostCachedBytes = 288 << 10;

}  // namespace scull::cpu
