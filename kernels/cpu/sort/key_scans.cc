#include "kernels/cpu/sort/key_scans.h"

#include <tuple>

#include "kernels/cpu/simd/instruction_sets.h"
#include "kernels/cpu/sort/network.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/sort/key_scans.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::sort::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
using KeyTag = hn::ScalableTag<SortKey<T>>;

template <typename T>
constexpr int64_t kStep = hn::MaxLanes(KeyTag<T>());

// ToSortKey, a vector at a time.
template <typename T>
HWY_INLINE hn::Vec<KeyTag<T>> LoadKeys(const T* values, bool descending) {
  const KeyTag<T> d;
  const auto bits = hn::BitCast(d, hn::LoadU(hn::Rebind<T, KeyTag<T>>(), values));
  const auto flip = hn::Set(d, descending ? -1 : 0);
  if constexpr (std::floating_point<T>) {
    const auto magnitude = hn::And(bits, hn::Set(d, kMaxKey<T>));
    const auto is_nan = hn::Gt(magnitude, hn::Set(d, kInfinityKey<T>));
    const auto size = hn::IfThenElse(is_nan, hn::Set(d, kInfinityKey<T> + 1), magnitude);
    const auto sign = hn::Xor(hn::IfThenZeroElse(is_nan, hn::BroadcastSignBit(bits)), flip);
    return hn::Sub(hn::Xor(size, sign), sign);
  } else {
    return hn::Xor(bits, flip);
  }
}

template <typename T>
bool InOrder(const T* values, int64_t count, bool descending) {
  int64_t i = 1;
  for (; i + kStep<T> <= count; i += kStep<T>) {
    const auto falls = hn::Lt(LoadKeys(values + i, descending), LoadKeys(values + i - 1, descending));
    if (!hn::AllFalse(KeyTag<T>(), falls)) return false;
  }
  for (; i < count; ++i) {
    if (ToSortKey(values[i], descending) < ToSortKey(values[i - 1], descending)) return false;
  }
  return true;
}

template <typename T>
KeyRange<T> FindRange(const T* values, int64_t count, bool descending) {
  const KeyTag<T> d;
  KeyRange<T> range;
  auto low = hn::Set(d, range.low);
  auto high = hn::Set(d, range.high);
  auto gap = hn::Set(d, range.gap);
  const int64_t tail = count % kStep<T>;
  for (int64_t i = tail; i < count; i += kStep<T>) {
    const auto keys = LoadKeys(values + i, descending);
    low = hn::Min(low, keys);
    high = hn::Max(high, keys);
    if constexpr (std::floating_point<T>) {
      // The mask turns the -1 that a zero gives into the largest key.
      gap = hn::Min(gap, hn::And(hn::Sub(hn::Abs(keys), hn::Set(d, 1)), hn::Set(d, kMaxKey<T>)));
    }
  }
  range = {hn::GetLane(hn::MinOfLanes(d, low)), hn::GetLane(hn::MaxOfLanes(d, high)),
           hn::GetLane(hn::MinOfLanes(d, gap))};
  for (int64_t i = 0; i < tail; ++i) range.Include(ToSortKey(values[i], descending));
  return range;
}

template <typename T>
void ToDigits(const T* values, int64_t count, bool descending, DigitScale<T> scale, uint32_t* digits) {
  const KeyTag<T> d;
  const hn::RebindToUnsigned<KeyTag<T>> du;
  const hn::Rebind<uint32_t, KeyTag<T>> d32;
  const int64_t tail = count % kStep<T>;
  for (int64_t i = 0; i < tail; ++i) digits[i] = scale.Digit(ToSortKey(values[i], descending));
  for (int64_t i = tail; i < count; i += kStep<T>) {
    auto keys = LoadKeys(values + i, descending);
    if constexpr (std::floating_point<T>) {
      keys = hn::Sub(keys, hn::Clamp(keys, hn::Set(d, -scale.gap), hn::Set(d, scale.gap)));
    }
    const auto offsets = hn::Sub(hn::BitCast(du, keys), hn::Set(du, scale.origin));
    if constexpr (sizeof(T) == sizeof(uint32_t)) {
      hn::StoreU(hn::ShiftRightSame(offsets, scale.shift), d32, digits + i);
    } else {
      hn::StoreU(hn::TruncateTo(d32, hn::ShiftRightSame(offsets, scale.shift)), d32, digits + i);
    }
  }
}

template <typename T>
void Arrange(Source<T> from, const uint32_t* words, int rows, int length, Target<T> to) {
  const uint32_t mask = (uint32_t{1} << PositionBits(length)) - 1;
  const int count = rows * length;
  for (int64_t start = 0; start < count; start += length) {
    const T* row = from.values + start;
    HWY_UNROLL(8)
    for (int64_t i = start; i < start + length; ++i) to.values[i] = row[words[i] & mask];
  }
  if (from.indices != nullptr) {
    HWY_UNROLL(8)
    for (int i = 0; i < count; ++i) to.indices[i] = from.indices[words[i] & mask];
    return;
  }
  const KeyTag<int64_t> d;
  const hn::Rebind<int32_t, KeyTag<int64_t>> d32;
  const int tail = count % kStep<int64_t>;
  for (int i = 0; i < count - tail; i += kStep<int64_t>) {
    const auto positions = hn::And(hn::LoadU(d32, reinterpret_cast<const int32_t*>(words + i)),
                                   hn::Set(d32, static_cast<int32_t>(mask)));
    hn::StoreU(hn::PromoteTo(d, positions), d, to.indices + i);
  }
  for (int i = count - tail; i < count; ++i) to.indices[i] = words[i] & mask;
}

template <typename... T>
constexpr std::tuple kScans{KeyScans<T>{InOrder<T>, FindRange<T>, ToDigits<T>, Arrange<T>}...};

// Highway cannot export a template, so one function hands out every instance.
const auto* AllScans() { return &kScans<float, double, int32_t, int64_t>; }

}  // namespace
}  // namespace scull::cpu::sort::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu::sort {

template <typename T>
const KeyScans<T>& KeyScans<T>::ForThisCpu() {
  return std::get<KeyScans>(*SCULL_BEST_VERSION(AllScans)());
}

template struct KeyScans<float>;
template struct KeyScans<double>;
template struct KeyScans<int32_t>;
template struct KeyScans<int64_t>;

}  // namespace scull::cpu::sort
#endif
