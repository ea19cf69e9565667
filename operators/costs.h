#pragma once

#include "scull/op_context.h"

// Pieces of the rules that count an op's products. See OpSchema::Cost.
namespace scull::operators {

// Each weight is used once for each pixel, row or step of `tensor`, which has `channels` elements there.
inline double CountProducts(const Tensor& weights, const Tensor& tensor, int64_t channels) {
  return static_cast<double>(weights.size()) * static_cast<double>(tensor.size()) /
         static_cast<double>(std::max<int64_t>(channels, 1));
}

// The matrices among `weights` multiply each row of `rows`, whose last axis is its channels.
inline double CountRowProducts(std::span<const Tensor* const> weights, const Tensor& rows) {
  double products = 0;
  for (const Tensor* matrix : weights) {
    if (matrix->rank() == 2) products += CountProducts(*matrix, rows, rows.shape().back());
  }
  return products;
}

// A convolution's Filter meets each pixel of `images`, which have a channel for each entry of its first axis.
inline double CountFilterProducts(const OpContext& ctx, const Tensor& images) {
  const Tensor& filter = ctx.Input("Filter");
  return CountProducts(filter, images, filter.shape()[0]);
}

}  // namespace scull::operators
