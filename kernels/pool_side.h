#pragma once

#include <algorithm>

#include "operators/image/image_shapes.h"

namespace scull {

// One side of a window: the inputs [begin, end), and their factor in an average's divisor.
struct Side {
  int64_t begin;
  int64_t end;
  int64_t divisor;
};

// Of a pool's window along one axis.
constexpr Side SideOf(const internal::Slide& slide, int64_t output, bool is_adaptive, bool counts_padding) {
  const int64_t begin = is_adaptive ? output * slide.inputs / slide.outputs : slide.InputOf(output, 0);
  const int64_t end = is_adaptive ? ((output + 1) * slide.inputs + slide.outputs - 1) / slide.outputs
                                  : std::min(begin + slide.taps, slide.inputs + slide.padding);
  Side side{std::max<int64_t>(begin, 0), std::min(end, slide.inputs), end - begin};
  if (!counts_padding) side.divisor = side.end - side.begin;
  return side;
}

}  // namespace scull
