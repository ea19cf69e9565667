#include <limits>

#include "kernels/cuda/sequences.h"
#include "kernels/pool_type.h"

namespace scull::cuda {
namespace {

template <typename T>
void SequencePool(KernelContext& ctx) {
  const Shape& shape = ctx.Input("X").shape();
  const int64_t width = shape.Count(1, shape.rank());
  const Sequences sequences(StreamOf(ctx), ctx.Input("X").lod());
  const PoolType type = ReadPoolType(ctx);
  const auto pad_value = static_cast<T>(ctx.Float("pad_value"));
  const T* x = In<T>(ctx, "X");
  T* out = Out<T>(ctx, "Out");
  auto* max_index = Out<int32_t>(ctx, "MaxIndex");
  SCULL_CHECK(max_index == nullptr || shape[0] <= std::numeric_limits<int32_t>::max(),
              "MaxIndex is int32, too narrow for X's rows");
  ForEach(StreamOf(ctx), sequences.count() * width, [=] __device__(int64_t i) {
    const int64_t begin = sequences.begin(i / width);
    const int64_t end = sequences.end(i / width);
    const T* column = x + i % width;
    int64_t best = -1;
    if (begin == end) {
      out[i] = pad_value;
    } else if (type == PoolType::kMax) {
      best = begin;
      for (int64_t row = begin + 1; row < end; ++row)
        best = column[row * width] > column[best * width] ? row : best;
      out[i] = column[best * width];
    } else {
      const PooledRows rows(type, begin, end);
      double sum = column[rows.begin * width];
      for (int64_t row = rows.begin + 1; row < rows.end; ++row) sum += column[row * width];
      out[i] = rows.Divide(static_cast<T>(sum));
    }
    if (max_index != nullptr) max_index[i] = static_cast<int32_t>(best);
  });
}

template <typename T>
void SequencePoolGrad(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const Shape& shape = ctx.Input("X").shape();
  const int64_t width = shape.Count(1, shape.rank());
  const Sequences sequences(stream, ctx.Input("X").lod());
  const PoolType type = ReadPoolType(ctx);
  const T* out_grad = In<T>(ctx, "Out@GRAD");
  const int32_t* max_index = type == PoolType::kMax ? In<int32_t>(ctx, "MaxIndex") : nullptr;
  T* x_grad = Out<T>(ctx, "X@GRAD");
  const FaultSite fault = stream.ExpectFault(kMaxIndexOutsideSequence);
  ForEach(stream, shape.Count(), [=] __device__(int64_t i) {
    const int64_t row = i / width;
    const int64_t sequence = sequences.Holding(row);
    const int64_t begin = sequences.begin(sequence);
    const int64_t end = sequences.end(sequence);
    const int64_t pooled = sequence * width + i % width;
    if (type == PoolType::kMax) {
      const int64_t best = max_index[pooled];
      if (best < begin || best >= end) fault.Report(best, sequence, begin, end);
      x_grad[i] = best == row ? out_grad[pooled] : 0;
    } else {
      const PooledRows rows(type, begin, end);
      x_grad[i] = row >= rows.begin && row < rows.end ? rows.Divide(out_grad[pooled]) : 0;
    }
  });
}

SCULL_REGISTER_TYPED_KERNEL(sequence_pool, Device::kCuda, SequencePool, float, double);
SCULL_REGISTER_TYPED_KERNEL(sequence_pool_grad, Device::kCuda, SequencePoolGrad, float, double);

}  // namespace
}  // namespace scull::cuda
