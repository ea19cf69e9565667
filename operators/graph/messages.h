#pragma once

#include "operators/broadcasting.h"
#include "operators/tensor/indexing.h"

// What a graph's edges send, for the shape rules and the kernels that must agree on it.
namespace scull {

inline Shape RowShape(const Tensor& tensor) { return tensor.shape().Slice(1, tensor.rank()); }

inline Combination ReadMessageOp(const OpContext& ctx) {
  const std::string& name = ctx.String("message_op");
  SCULL_CHECK(name == "ADD" || name == "MUL", "message_op must be ADD or MUL, but is '{}'", name);
  return name == "ADD" ? Combination::kSum : Combination::kProduct;
}

}  // namespace scull
