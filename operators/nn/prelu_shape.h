#pragma once

#include "scull/op_context.h"

namespace scull {

// The shape in which prelu's Alpha broadcasts to X. Throws Error if the attributes name none.
inline Shape ReadSlopesShape(const OpContext& ctx) {
  const Shape& x = ctx.Input("X").shape();
  const std::string& mode = ctx.String("mode");
  Shape slopes = Shape::Filled(x.rank(), 1);
  if (mode == "channel") {
    const std::string& format = ctx.String("data_format");
    SCULL_CHECK(format == "NCHW" || format == "NHWC", "data_format must be NCHW or NHWC, but is '{}'",
                format);
    SCULL_CHECK(x.rank() >= 2, "X must have an axis of channels, but has shape {}", x);
    const int axis = format == "NCHW" ? 1 : x.rank() - 1;
    slopes[axis] = x[axis];
  } else if (mode == "element") {
    SCULL_CHECK(x.rank() >= 1, "in the mode 'element', X must have rank 1 or more");
    for (int axis = 1; axis < x.rank(); ++axis) slopes[axis] = x[axis];
  } else {
    SCULL_CHECK(mode == "all", "mode must be all, channel or element, but is '{}'", mode);
  }
  return slopes;
}

}  // namespace scull
