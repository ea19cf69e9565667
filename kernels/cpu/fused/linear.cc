#include "kernels/cpu/fused/fused_result.h"
#include "kernels/cpu/product/finish.h"
#include "kernels/cpu/product/product.h"
#include "operators/fused/fused_shapes.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void Linear(KernelContext& ctx) {
  const Panels<float>& weights = *ctx.Prepared<Panels<float>>();
  const Tensor& x = ctx.Input("X");
  const int64_t depth = ctx.Input("Y").size() / weights.columns();
  const FusedResult result(ctx, LinearShape(ctx));
  Multiply(ctx.cpu(), DenseRows<float>({x.data<float>(), x.size() / depth, depth}), weights,
           result.DestinationAt(0));
  result.Complete();
}

std::shared_ptr<const void> PackWeights(const PrepareContext& ctx) {
  const Tensor& y = *ctx.Constant("Y");
  const MatrixView<float> stored{y.data<float>(), y.shape()[0], y.shape()[1]};
  const MatrixView<float> matrix = ctx.Bool("@transposed") ? stored.Transposed() : stored;
  const Tensor* scale = ctx.Constant("Scale");
  if (scale == nullptr) return Panels<float>::ForKeeping(matrix, 1);
  return Panels<float>::ForKeeping(
      matrix.rows, matrix.columns, [&](const Panels<float>::Panel& panel, float* packed) {
        Microkernel<float>::Get().pack(matrix.data + panel.first_column * matrix.column_stride,
                                       matrix.row_stride, matrix.column_stride, matrix.rows, panel.columns,
                                       packed);
        Finish({packed, matrix.rows, panel.columns, panel.stride}, {}, packed,
               scale->data<float>() + panel.first_column);
      });
}

SCULL_REGISTER_KERNEL(private_linear, Device::kCpu, Linear).Prepare(PackWeights).MayOverwrite("Residual");

}  // namespace
}  // namespace scull::cpu
