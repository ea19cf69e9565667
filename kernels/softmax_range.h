#pragma once

namespace scull {

// As in Paddle, an element counts as at most this far below its lane's largest.
inline constexpr int kSoftmaxRange = 64;

}  // namespace scull
