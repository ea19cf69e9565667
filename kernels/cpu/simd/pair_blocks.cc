#include "kernels/cpu/simd/pair_blocks.h"

#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/pair_blocks.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

enum class Operation : uint8_t { kSubtract, kMultiply, kDivide, kPrelu };

template <Operation kOperation, typename Values>
HWY_INLINE Values Apply(Values x, Values y) {
  if constexpr (kOperation == Operation::kSubtract) return hn::Sub(x, y);
  if constexpr (kOperation == Operation::kMultiply) return hn::Mul(x, y);
  if constexpr (kOperation == Operation::kDivide) return hn::Div(x, y);
  return hn::IfThenElse(hn::Gt(x, hn::Zero(hn::DFromV<Values>())), x, hn::Mul(x, y));
}

// A row holds at least one vector of D. Its last vector may overlap the one before.
template <Operation kOperation, typename D, bool kRepeatX, bool kRepeatY>
HWY_INLINE void MapRows(const BroadcastBlock block, const float* x, const float* y, float* out) {
  constexpr int64_t kStep = hn::MaxLanes(D());
  const int64_t last = block.columns - kStep;
  for (int64_t row = 0; row < block.rows; ++row) {
    const float* left = x + block.operands[0].offset + row * block.operands[0].row_stride;
    const float* right = y + block.operands[1].offset + row * block.operands[1].row_stride;
    float* results = out + block.offset + row * block.columns;
    const auto first_left = hn::Set(D(), *left);
    const auto first_right = hn::Set(D(), *right);
    const auto compute = [&](int64_t at) HWY_ATTR {
      return Apply<kOperation>(kRepeatX ? first_left : hn::LoadU(D(), left + at),
                               kRepeatY ? first_right : hn::LoadU(D(), right + at));
    };
    const auto at_last = compute(last);  // Before `out` overwrites any of it.
    for (int64_t at = 0; at < last; at += kStep) hn::StoreU(compute(at), D(), results + at);
    hn::StoreU(at_last, D(), results + last);
  }
}

template <Operation kOperation, typename D = Tag<float>>
void MapBlock(const BroadcastBlock& block, const float* x, const float* y, float* out) {
  if constexpr (constexpr int64_t kStep = hn::MaxLanes(D()); kStep > 1) {
    if (block.columns < kStep)
      return MapBlock<kOperation, hn::CappedTag<float, (kStep > 4 ? 4 : 1)>>(block, x, y, out);
  }
  if (block.operands[0].repeats_along_row) return MapRows<kOperation, D, true, false>(block, x, y, out);
  if (block.operands[1].repeats_along_row) return MapRows<kOperation, D, false, true>(block, x, y, out);
  MapRows<kOperation, D, false, false>(block, x, y, out);
}

constexpr PairBlocks kTable{MapBlock<Operation::kSubtract>, MapBlock<Operation::kMultiply>,
                            MapBlock<Operation::kDivide>, MapBlock<Operation::kPrelu>};

const PairBlocks* PairBlockTable() { return &kTable; }

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

const PairBlocks& PairBlocks::Get() { return *SCULL_BEST_VERSION(PairBlockTable)(); }

}  // namespace scull::cpu
#endif
