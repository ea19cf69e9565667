#include "kernels/cpu/fused/fused_result.h"

#include "kernels/cpu/grain.h"
#include "kernels/cpu/simd/activate.h"
#include "operators/broadcasting.h"
#include "operators/fused/activation_ops.h"

namespace scull::cpu {

FusedResult::FusedResult(const KernelContext& ctx, const Shape& shape)
    : ctx_(ctx), shape_(shape), data_(ctx.Output("Out").data<float>()) {
  if (const Tensor* bias = ctx.OptionalInput("Bias")) epilogue_.bias = bias->data<float>();
  const Tensor* residual = ctx.OptionalInput("Residual");
  const int64_t size = shape.Count();
  if (residual == nullptr || (residual->size() == size && ctx.Output("Out").size() == size)) {
    epilogue_.residual = residual == nullptr ? nullptr : residual->data<float>();
    epilogue_.activation = DecodeActivation(ctx.Floats("@activation"));
    return;
  }
  broadcast_residual_ = residual;
  if (ctx.Output("Out").size() != size) data_ = ctx.cpu().Scratch<float>(size);
}

Destination<float> FusedResult::DestinationAt(int64_t column) const {
  Destination<float> destination{data_ + column, shape_.back(), Write::kOverwrite,
                                 epilogue_.At(column, column), /*flushes_denormals=*/true};
  if (epilogue_.residual == data_) {
    destination.write = Write::kAccumulate;
    destination.epilogue.residual = nullptr;
  }
  return destination;
}

void FusedResult::Complete() const {
  if (broadcast_residual_ == nullptr) return;
  Tensor& out = ctx_.Output("Out");
  const BroadcastLoop loop(out.shape(), AlignRight(shape_, out.rank()),
                           AlignRight(broadcast_residual_->shape(), out.rank()));
  ctx_.cpu().ParallelFor(out.size(), GrainForBytes(sizeof(float)), [&](const Part& part) {
    loop.ForEachBlock(part.begin, part.end, [&](const BroadcastBlock& block) {
      Sums<float>::Get().add(block, data_, broadcast_residual_->data<float>(), out.data<float>());
    });
    float* share = out.data<float>() + part.begin;
    Activate(DecodeActivation(ctx_.Floats("@activation")), share, part.end - part.begin, share);
  });
}

}  // namespace scull::cpu
