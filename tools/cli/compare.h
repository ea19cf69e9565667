#pragma once

#include <string>

#include "scull/tensor.h"

namespace scull::cli {

struct Tolerance {
  double relative;
  double absolute;
};

// Empty if the two match; otherwise the first difference, in words. Dtypes, shapes, LoDs and integers must be
// equal. Floats match if |got - want| <= absolute + relative * |want|, and NaN matches NaN.
std::string FindDifference(const Tensor& got, const Tensor& want, Tolerance tolerance);

}  // namespace scull::cli
