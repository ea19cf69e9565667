#pragma once

#include "kernels/cpu/broadcast_loop.h"

namespace scull::cpu {

// Functions of two float operands that broadcast, in the best instruction set.
struct PairBlocks {
  // The block's offsets are added to the three pointers. `out` may be `x`.
  using Function = void (*)(const BroadcastBlock& block, const float* x, const float* y, float* out);

  Function subtract;
  Function multiply;
  Function divide;
  Function prelu;

  static const PairBlocks& Get();
};

}  // namespace scull::cpu
