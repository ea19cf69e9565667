#pragma once

#include "kernels/cpu/product/product.h"
#include "scull/op_context.h"

namespace scull::cpu {

// The output of an op that has taken over a Bias, a Residual and an activation. The kernel writes to data()
// with epilogue(), and then calls Complete. That has work to do only if the Residual broadcasts. The result
// may overwrite the Residual.
class FusedResult {
 public:
  // `shape` is that of the op's own result.
  FusedResult(const KernelContext& ctx, const Shape& shape);

  float* data() const { return data_; }
  const Epilogue<float>& epilogue() const { return epilogue_; }
  // The same two, for a product whose columns begin at this one.
  Destination<float> DestinationAt(int64_t column) const;
  void Complete() const;

 private:
  const KernelContext& ctx_;
  Shape shape_;
  float* data_;
  Epilogue<float> epilogue_;
  const Tensor* broadcast_residual_ = nullptr;
};

}  // namespace scull::cpu
