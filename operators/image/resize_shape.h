#pragma once

#include "scull/op_context.h"

namespace scull::internal {

enum class Resampling : uint8_t { kNearest, kLinear, kCubic };

// The ops whose names end in _v2 have a scale for each axis, and also place their samples by it.
enum class InterpVersion : uint8_t { kFirst, kSecond };

// The geometry of the interpolations, for their shape rule and their kernel.
struct ResizeShape {
  struct Axis {
    int64_t inputs = 1;
    int64_t outputs = 1;
    float scale = 0;  // If positive, it takes the place of outputs / inputs.
  };

  // Before a run, the sizes that tensors give are unknown.
  ResizeShape(const OpContext& ctx, InterpVersion version, bool is_run_time = true);

  Resampling resampling;
  bool channels_last;
  std::array<Axis, 3> axes;  // Depth, height and width. Those that X lacks have size 1.
  Shape output;
};

}  // namespace scull::internal
