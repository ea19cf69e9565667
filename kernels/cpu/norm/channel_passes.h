#pragma once

#include "kernels/axis_split.h"
#include "operators/fused/activation.h"
#include "scull/cpu_context.h"

namespace scull::cpu {

// These have a value for each channel.
template <typename T>
struct ChannelNorm {
  const T* mean;
  const T* gain;
  const T* bias;
};

// What batch_norm and its gradient do to the elements, in plain loops. Channels are the axis of the split.
template <typename T>
struct PlainPasses {
  void Measure(double* means, double* variances) const;
  void Normalize(const ChannelNorm<T>& norm, T* y) const;
  // The sums of Y's gradient, and of that times x - mean. Returns that gradient, which may now lie in
  // `x_grad`.
  const T* SumGrads(const ChannelNorm<T>& norm, const T* y_grad, double* sums, double* moments,
                    T* x_grad) const;
  // x_grad = y_grad * gain + (x - mean) * slope + offset, where the last two come together or not at all.
  void Propagate(const ChannelNorm<T>& norm, const T* y_grad, const T* slope, const T* offset,
                 T* x_grad) const;

  CpuContext& cpu;
  AxisSplit split;
  const T* x;
};

// The same for float32 channels that are the last axis. An activation may follow, whose input is never
// stored.
struct TunedPasses {
  void Measure(double* means, double* variances) const;
  void Normalize(const ChannelNorm<float>& norm, float* y) const;
  const float* SumGrads(const ChannelNorm<float>& norm, const float* y_grad, double* sums, double* moments,
                        float* x_grad) const;
  void Propagate(const ChannelNorm<float>& norm, const float* y_grad, const float* slope, const float* offset,
                 float* x_grad) const;

  CpuContext& cpu;
  AxisSplit split;
  const float* x;
  Activation activation{};
};

}  // namespace scull::cpu
