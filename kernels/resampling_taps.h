#pragma once

#include "operators/image/resize_shape.h"
#include "scull/cpu_context.h"

namespace scull {

// One input's share in one output, along one axis.
struct Tap {
  int64_t input;
  double weight;
};

// The same number of taps for each output.
struct Taps {
  const Tap* all;
  int count;

  std::span<const Tap> Of(int64_t output) const { return {all + output * count, static_cast<size_t>(count)}; }
};

// They lie in the scratch memory of the host.
Taps ListTaps(const KernelContext& ctx, internal::Resampling resampling,
              const internal::ResizeShape::Axis& axis);

}  // namespace scull
