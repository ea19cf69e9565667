#pragma once

#include "kernels/cuda/launch.h"
#include "operators/image/image_shapes.h"

// A convolution and its two gradients. With one group and NHWC images they are products of cuBLAS's, for
// which the weights are [outputs, taps, inputs]. Otherwise a thread adds up each result, from weights in
// Filter's order.
namespace scull::cuda {

inline bool IsByProducts(const internal::ConvShape& conv) {
  return conv.groups == 1 && conv.input.channels_last;
}

// Filter's elements in the order that these want, in scratch memory unless that is their own.
template <typename T>
const T* ArrangeWeights(Stream& stream, const internal::ConvShape& conv, const T* filter);

template <typename T>
void Convolve(Stream& stream, const internal::ConvShape& conv, const T* input, const T* weights, T* output);

template <typename T>
void ConvolveBack(Stream& stream, const internal::ConvShape& conv, const T* output_grad, const T* weights,
                  T* input_grad);

}  // namespace scull::cuda
