#include "kernels/cpu/reduction.h"

#include "kernels/axis_split.h"
#include "kernels/cpu/broadcast_loop.h"
#include "kernels/cpu/copy_tensor.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/simd/sums.h"
#include "kernels/wrapping.h"

namespace scull::cpu {
namespace {

// Folds [outer, length, inner] over the middle. A long axis is folded in chunks, and then the chunks are:
// that bounds the rounding error, and gives threads work that does not depend on how many there are.
template <typename T>
void FoldMiddleAxis(CpuContext& cpu, const T* terms, const AxisSplit& split, RowFolder<T> fold, T* results) {
  constexpr int64_t kStripWidth = 4096;  // A strip's running results stay in the first-level cache.
  const int64_t chunk_length = split.inner == 1 ? 16384 : 256;
  const int64_t chunks = DivideRoundingUp(split.length, chunk_length);
  const int64_t strips = DivideRoundingUp(split.inner, kStripWidth);
  const int64_t task_bytes =
      std::min(split.length, chunk_length) * std::min(split.inner, kStripWidth) * sizeof(T);
  T* const partial = chunks == 1 ? results : cpu.Scratch<T>(split.outer * chunks * split.inner);

  cpu.ParallelFor(split.outer * chunks * strips, GrainForBytes(task_bytes), [&](const Part& part) {
    if (chunks * strips == 1) {
      return fold({terms + part.begin * split.length * split.inner, split.length, split.inner, split.inner},
                  part.end - part.begin, partial + part.begin * split.inner);
    }
    for (int64_t task = part.begin; task < part.end; ++task) {
      const int64_t column = task % strips * kStripWidth;
      const int64_t row = task / strips % chunks * chunk_length;
      const int64_t outer = task / strips / chunks;
      fold({terms + (outer * split.length + row) * split.inner + column,
            std::min(chunk_length, split.length - row), std::min(kStripWidth, split.inner - column),
            split.inner},
           1, partial + task / strips * split.inner + column);
    }
  });
  if (chunks > 1) FoldMiddleAxis(cpu, partial, {split.outer, chunks, split.inner}, fold, results);
}

}  // namespace

template <typename T>
void FoldToShape(CpuContext& cpu, const Tensor& terms, const Shape& shape, Tensor& results, RowFolder<T> fold,
                 T of_nothing) {
  if (results.size() == 0) return;
  if (terms.size() == 0) return static_cast<void>(std::fill_n(results.data<T>(), results.size(), of_nothing));
  if (terms.size() == results.size()) return CopyTensor(cpu, terms, results);
  const CpuContext::ScratchScope scope(cpu);
  const T* source = terms.data<T>();
  for (Shape left = terms.shape(); left != shape;) {
    const AxisSplit split = TakeLongestRun(left, shape);
    T* const target = left == shape ? results.data<T>() : cpu.Scratch<T>(split.lanes());
    FoldMiddleAxis(cpu, source, split, fold, target);
    source = target;
  }
}

template <typename T>
void SumToShape(CpuContext& cpu, const Tensor& terms, const Shape& shape, Tensor& sums) {
  FoldToShape<T>(cpu, terms, shape, sums, Sums<T>::Get().sum_rows, 0);
}

template <typename T>
void ReferenceSumToShape(CpuContext& cpu, const Tensor& terms, const Shape& shape, Tensor& sums) {
  using Wide = std::conditional_t<std::is_integral_v<T>, T, double>;
  Wide* const totals = cpu.Scratch<Wide>(sums.size());
  std::fill_n(totals, sums.size(), 0);
  const T* const values = terms.data<T>();
  for (int64_t element = 0; element < terms.size(); ++element) {
    Wide& total = totals[SourceOf(element, terms.shape(), shape)];
    total = WrappingAdd<Wide>(total, values[element]);
  }
  std::copy_n(totals, sums.size(), sums.data<T>());
}

#define SCULL_INSTANTIATE(T)                                                                        \
  template void FoldToShape<T>(CpuContext&, const Tensor&, const Shape&, Tensor&, RowFolder<T>, T); \
  template void SumToShape<T>(CpuContext&, const Tensor&, const Shape&, Tensor&);                   \
  template void ReferenceSumToShape<T>(CpuContext&, const Tensor&, const Shape&, Tensor&);
SCULL_INSTANTIATE(float)
SCULL_INSTANTIATE(double)
SCULL_INSTANTIATE(int32_t)
SCULL_INSTANTIATE(int64_t)

}  // namespace scull::cpu
