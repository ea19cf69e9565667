#pragma once

#include <cmath>

#include "kernels/cuda/reduction.h"
#include "kernels/softmax_range.h"

namespace scull::cuda {

// The parts that softmax and its logarithm are made of.
template <typename T>
struct SoftmaxLanes {
  __device__ T Shifted(int64_t element) const {
    const T shifted = x[element] - largest[split.LaneOf(element)];
    return shifted < -kSoftmaxRange ? -kSoftmaxRange : shifted;
  }
  __device__ T Probability(int64_t element) const {
    return std::exp(Shifted(element)) / sums[split.LaneOf(element)];
  }
  __device__ T LogProbability(int64_t element) const {
    return Shifted(element) - std::log(sums[split.LaneOf(element)]);
  }

  AxisSplit split;
  const T* x;
  T* largest;
  T* sums;
};

template <typename T>
SoftmaxLanes<T> MeasureLanes(Stream& stream, const T* x, const AxisSplit& split) {
  const SoftmaxLanes<T> lanes{split, x, stream.Scratch<T>(split.lanes()), stream.Scratch<T>(split.lanes())};
  Reduce<Max>(stream, split, Load<T>{x}, lanes.largest);
  Reduce<Sum>(stream, split, [=] __device__(int64_t i) { return std::exp(lanes.Shifted(i)); }, lanes.sums);
  return lanes;
}

}  // namespace scull::cuda
