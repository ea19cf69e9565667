#include <limits>

#include "kernels/cpu/grain.h"
#include "kernels/cpu/simd/float_math.h"
#include "kernels/pool_type.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void ReferenceMaxOfRows(const RowBlock<T>& block, int64_t first_row, T* maxima, int32_t* rows) {
  for (int64_t column = 0; column < block.width; ++column) {
    const T* values = block.first + column;
    int64_t best = 0;
    for (int64_t row = 1; row < block.rows; ++row) {
      if (values[row * block.stride] > values[best * block.stride]) best = row;
    }
    maxima[column] = values[best * block.stride];
    if (rows != nullptr) rows[column] = static_cast<int32_t>(first_row + best);
  }
}

template <typename T>
void ReferenceSumRows(const RowBlock<T>& block, int64_t /*count*/, T* sums) {
  for (int64_t column = 0; column < block.width; ++column) {
    double sum = block.first[column];
    for (int64_t row = 1; row < block.rows; ++row) sum += block.first[row * block.stride + column];
    sums[column] = static_cast<T>(sum);
  }
}

// Calls visit(sequence, first row, end row) for each, sharing them between threads.
template <typename Visitor>
void ForEachSequence(const KernelContext& ctx, const Visitor& visit) {
  const Tensor& x = ctx.Input("X");
  const Lod::Offsets& offsets = x.lod().back();
  const int64_t sequences = std::ssize(offsets) - 1;
  const int64_t grain = GrainForBytes(static_cast<int64_t>(x.byte_size()) / sequences);
  ctx.cpu().ParallelFor(sequences, grain, [&](const Part& part) {
    for (int64_t sequence = part.begin; sequence < part.end; ++sequence)
      visit(sequence, offsets[sequence], offsets[sequence + 1]);
  });
}

template <typename T>
void Pool(KernelContext& ctx, decltype(FloatMath<T>::max_of_rows) max_of_rows,
          decltype(Sums<T>::sum_rows) sum_rows) {
  const Tensor& x = ctx.Input("X");
  const T* values = x.data<T>();
  const int64_t width = x.shape().Count(1, x.rank());
  const PoolType type = ReadPoolType(ctx);
  const auto pad_value = static_cast<T>(ctx.Float("pad_value"));
  T* out = ctx.Output("Out").data<T>();
  int32_t* indices = nullptr;
  if (Tensor* max_index = ctx.OptionalOutput("MaxIndex")) {
    SCULL_CHECK(x.shape()[0] <= std::numeric_limits<int32_t>::max(),
                "MaxIndex is int32, too narrow for X's rows");
    indices = max_index->data<int32_t>();
    std::fill_n(indices, max_index->size(), -1);
  }
  ForEachSequence(ctx, [&](int64_t sequence, int64_t begin, int64_t end) {
    T* pooled = out + sequence * width;
    if (begin == end) {
      std::fill_n(pooled, width, pad_value);
    } else if (type == PoolType::kMax) {
      max_of_rows({values + begin * width, end - begin, width, width}, begin, pooled,
                  indices == nullptr ? nullptr : indices + sequence * width);
    } else {
      const PooledRows rows(type, begin, end);
      sum_rows({values + rows.begin * width, rows.end - rows.begin, width, width}, 1, pooled);
      for (int64_t column = 0; column < width; ++column) pooled[column] = rows.Divide(pooled[column]);
    }
  });
}

template <typename T>
void ReferenceSequencePool(KernelContext& ctx) {
  Pool<T>(ctx, ReferenceMaxOfRows<T>, ReferenceSumRows<T>);
}

template <typename T>
void SequencePool(KernelContext& ctx) {
  Pool<T>(ctx, FloatMath<T>::Get().max_of_rows, Sums<T>::Get().sum_rows);
}

template <typename T>
void SequencePoolGrad(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const int64_t width = x.shape().Count(1, x.rank());
  const PoolType type = ReadPoolType(ctx);
  const T* out_grad = ctx.Input("Out@GRAD").data<T>();
  const int32_t* indices = type == PoolType::kMax ? ctx.Input("MaxIndex").data<int32_t>() : nullptr;
  T* x_grad = ctx.Output("X@GRAD").data<T>();
  ForEachSequence(ctx, [&](int64_t sequence, int64_t begin, int64_t end) {
    if (begin == end) return;
    std::fill(x_grad + begin * width, x_grad + end * width, T{0});
    const T* grad = out_grad + sequence * width;
    if (type == PoolType::kMax) {
      for (int64_t column = 0; column < width; ++column) {
        const int64_t row = indices[sequence * width + column];
        SCULL_CHECK(row >= begin && row < end, kMaxIndexOutsideSequence, row, sequence, begin, end);
        x_grad[row * width + column] = grad[column];
      }
      return;
    }
    const PooledRows rows(type, begin, end);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      std::transform(grad, grad + width, x_grad + row * width, [&](T value) { return rows.Divide(value); });
    }
  });
}

SCULL_REGISTER_TYPED_KERNEL(sequence_pool, Device::kCpu, ReferenceSequencePool, float, double);
SCULL_REGISTER_TYPED_KERNEL(sequence_pool, Device::kCpu, SequencePool, float, double).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(sequence_pool_grad, Device::kCpu, SequencePoolGrad, float, double);

}  // namespace
}  // namespace scull::cpu
