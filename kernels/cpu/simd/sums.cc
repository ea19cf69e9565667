#include "kernels/cpu/simd/sums.h"

#include <tuple>

#include "kernels/wrapping.h"

#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/sums.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

template <typename T, bool kRepeatX, bool kRepeatY>
void AddRows(const BroadcastBlock block, const T* x, const T* y, T* out) {
  for (int64_t row = 0; row < block.rows; ++row) {
    const T* left = x + block.operands[0].offset + row * block.operands[0].row_stride;
    const T* right = y + block.operands[1].offset + row * block.operands[1].row_stride;
    T* sums = out + block.offset + row * block.columns;
    ForEachVector<T>(block.columns, [=](auto at) HWY_ATTR {
      at.Store(hn::Add(kRepeatX ? Splat(*left) : at.Load(left), kRepeatY ? Splat(*right) : at.Load(right)),
               sums);
    });
  }
}

template <typename T>
void AddBlock(const BroadcastBlock& block, const T* x, const T* y, T* out) {
  if (block.operands[0].repeats_along_row) return AddRows<T, true, false>(block, x, y, out);
  if (block.operands[1].repeats_along_row) return AddRows<T, false, true>(block, x, y, out);
  AddRows<T, false, false>(block, x, y, out);
}

template <typename T>
HWY_INLINE T SumAdjacent(const T* terms, int64_t count) {
  // Up to here, a vector's final shuffles cost more than they save.
  if (count <= 4) {
    T sum = terms[0];
    for (int64_t i = 1; i < count; ++i) sum = WrappingAdd(sum, terms[i]);
    return sum;
  }
  constexpr int kChains = 4;  // Hides the latency of an addition.
  Vector<T> sums[kChains] = {Splat(T{0}), Splat(T{0}), Splat(T{0}), Splat(T{0})};
  int64_t done = 0;
  for (; done + kChains * kLanes<T> <= count; done += kChains * kLanes<T>) {
    for (int chain = 0; chain < kChains; ++chain) {
      PrefetchAhead(terms + done + chain * kLanes<T>, 4096);
      sums[chain] = hn::Add(sums[chain], hn::LoadU(Tag<T>(), terms + done + chain * kLanes<T>));
    }
  }
  Vector<T> sum = hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
  ForEachVector<T>(count - done, [&](auto at) HWY_ATTR { sum = hn::Add(sum, at.Load(terms + done)); });
  return hn::GetLane(hn::SumOfLanes(Tag<T>(), sum));
}

// Several rows at a time: more streams keep more of the memory busy, and the sums are touched less often.
template <typename T, int kRows>
HWY_INLINE void AddRowGroups(RowBlock<T> block, const T* earlier, T* sums) {
  // Short rows lie in one stream, so the next group is far enough ahead only for long ones.
  const int64_t ahead =
      block.stride * sizeof(T) >= 4096 ? 512 : std::max<int64_t>(kRows * block.stride * sizeof(T), 4096);
  for (; block.rows >= kRows; block.rows -= kRows, block.first += kRows * block.stride, earlier = sums) {
    ForEachVector<T>(block.width, [=](auto at) HWY_ATTR {
      Vector<T> sum = at.Load(block.first);
      for (int row = 0; row < kRows; ++row)
        PrefetchAhead(block.first + row * block.stride + at.offset, ahead);
      for (int row = 1; row < kRows; ++row) sum = hn::Add(sum, at.Load(block.first + row * block.stride));
      at.Store(earlier == nullptr ? sum : hn::Add(at.Load(earlier), sum), sums);
    });
  }
  if constexpr (kRows > 1) AddRowGroups<T, kRows / 2>(block, earlier, sums);
}

template <typename T>
void SumRows(const RowBlock<T>& first_block, int64_t count, T* sums) {
  RowBlock<T> block = first_block;
  for (int64_t i = 0; i < count; ++i) {
    block.first = first_block.first + i * block.rows * block.stride;
    if (block.stride == 1) {
      sums[i] = SumAdjacent(block.first, block.rows);
    } else {
      AddRowGroups<T, 8>(block, nullptr, sums + i * block.width);
    }
  }
}

template <typename... Types>
constexpr std::tuple<Sums<Types>...> kTables{Sums<Types>{AddBlock<Types>, SumRows<Types>}...};

const auto* SumTables() { return &kTables<float, double, int32_t, int64_t>; }

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

template <typename T>
const Sums<T>& Sums<T>::Get() {
  return std::get<Sums<T>>(*SCULL_BEST_VERSION(SumTables)());
}

template struct Sums<float>;
template struct Sums<double>;
template struct Sums<int32_t>;
template struct Sums<int64_t>;

}  // namespace scull::cpu
#endif
