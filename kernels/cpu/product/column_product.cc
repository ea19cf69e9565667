#include "kernels/cpu/product/column_product.h"

#include <optional>

#include "kernels/cpu/flushed_denormals.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/product/finish.h"
#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/product/column_product.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

// out[r] = bias + the sum of left[tap][r][k] * right[tap][k]
void DotRows(const Strip<float>& strip, float bias) {
  for (int64_t row = 0; row < strip.rows; ++row) {
    Vector<float> sums = Splat(0.0F);
    for (int64_t tap = 0; tap < strip.taps; ++tap) {
      const float* left = strip.left[tap * strip.left_pitch + row];
      const float* right = strip.right + tap * strip.depth;
      ForEachVector<float>(strip.depth, [&](auto at) SCULL_INLINED {
        PrefetchAhead(left + at.offset);
        sums = hn::MulAdd(at.Load(left), at.Load(right), sums);
      });
    }
    const float sum = hn::GetLane(hn::SumOfLanes(Tag<float>(), sums));
    strip.out[row] = (strip.accumulate ? sum + strip.out[row] : sum) + bias;
  }
}

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

bool SuitsColumnProduct(const GatheredMatrix<float>& left, const Panels<float>& right,
                        const Destination<float>& out) {
  return right.columns() == 1 && out.stride == 1 && left.width() >= 2 * right.microkernel().lanes;
}

void MultiplyByColumn(CpuContext& cpu, const GatheredMatrix<float>& left, const Panels<float>& right,
                      const Destination<float>& out) {
  constexpr int64_t kBlockRows = 256;
  const CpuContext::ScratchScope scope(cpu);
  const int64_t depth = left.taps() * left.width();
  const Panels<float>::Panel panel = right[0];
  auto* column = cpu.Scratch<float>(depth);
  for (int64_t k = 0; k < depth; ++k) column[k] = panel.data[k * panel.stride];
  const float bias = out.epilogue.bias == nullptr ? 0 : *out.epilogue.bias;
  cpu.ParallelFor(left.rows(), GrainForBytes(depth * int64_t{sizeof(float)}), [&](const Part& part) {
    std::optional<FlushedDenormals> flushed;
    if (out.flushes_denormals) flushed.emplace();
    const float** located = part.cpu.Scratch<const float*>(left.taps() * kBlockRows);
    for (int64_t first = part.begin; first < part.end; first += kBlockRows) {
      const int64_t count = std::min(kBlockRows, part.end - first);
      float* sums = out.first + first;
      left.Locate(first, count, located);
      SCULL_BEST_VERSION(DotRows)({.left = located,
                                   .left_pitch = count,
                                   .taps = left.taps(),
                                   .depth = left.width(),
                                   .right = column,
                                   .out = sums,
                                   .rows = count,
                                   .accumulate = out.write == Write::kAccumulate},
                                  bias);
      Finish({sums, 1, count, count}, {nullptr, out.epilogue.At(0, first).residual, out.epilogue.activation},
             sums);
    }
  });
}

}  // namespace scull::cpu
#endif
