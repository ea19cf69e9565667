#pragma once

#include "kernels/cuda/reduction.h"

namespace scull::cuda {

template <typename T>
void SoftmaxLanes(Stream& stream, const T* x, AxisSplit split, T* out);

}  // namespace scull::cuda
