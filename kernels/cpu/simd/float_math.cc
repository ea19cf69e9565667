#include "kernels/cpu/simd/float_math.h"

#include <limits>
#include <tuple>

#include "kernels/cpu/simd/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/float_math.cc"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include <hwy/contrib/math/math-inl.h>

#include "kernels/cpu/simd/float_functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {
namespace {

// Highway's functions are undefined for NaN, so they get 0 in its place, and KeepNan puts it back.
template <typename V>
HWY_INLINE V WithoutNan(V x) {
  return hn::IfThenElseZero(hn::Eq(x, x), x);
}

template <typename V>
HWY_INLINE V KeepNan(V x, V result) {
  return hn::IfThenElse(hn::Eq(x, x), result, x);
}

template <typename T>
void Affine(const T* x, int64_t count, T before, T scale, T after, T* out) {
  ForEachVector<T>(count, [=](auto at) HWY_ATTR {
    at.Store(hn::Add(hn::Mul(hn::Add(at.Load(x), Splat(before)), Splat(scale)), Splat(after)), out);
  });
}

template <typename T>
HWY_INLINE Vector<T> SoftmaxTerm(Vector<T> x, Vector<T> largest) {
  const Vector<T> gap = hn::Sub(x, largest);
  if constexpr (std::is_same_v<T, float>) {
    return ExpInRange(AtLeast(gap, Splat<T>(-kSoftmaxRange)));
  } else {
    return KeepNan(gap, hn::Exp(Tag<T>(), hn::Max(WithoutNan(gap), Splat<T>(-kSoftmaxRange))));
  }
}

template <typename T>
void SoftmaxOfRow(const T* x, int64_t length, T* out) {
  const Vector<T> lowest = Splat(-std::numeric_limits<T>::infinity());
  Vector<T> largest = lowest;
  ForEachVector<T>(length,
                   [&](auto at) HWY_ATTR { largest = hn::Max(largest, at.Keep(at.Load(x), largest)); });
  // Highway's emulated MaxOfLanes never gives less than the lowest finite value.
  if (!hn::AllTrue(Tag<T>(), hn::Eq(largest, lowest))) largest = hn::MaxOfLanes(Tag<T>(), largest);
  Vector<T> sum = Splat(T{0});
  ForEachVector<T>(length, [&](auto at) HWY_ATTR {
    PrefetchAhead(x + at.offset, length * int64_t{sizeof(T)});  // The next row, behind this one's arithmetic.
    const Vector<T> term = SoftmaxTerm<T>(at.Load(x), largest);
    at.Store(term, out);
    sum = hn::Add(sum, at.Keep(term, Splat(T{0})));
  });
  const Vector<T> factor = hn::Div(Splat(T{1}), hn::SumOfLanes(Tag<T>(), sum));
  ForEachVector<T>(length, [&](auto at) HWY_ATTR { at.Store(hn::Mul(at.Load(out), factor), out); });
}

template <typename T>
void SoftmaxOfColumns(const T* x, int64_t length, int64_t width, T* out) {
  const int64_t end = length * width;
  ForEachVector<T>(width, [=](auto at) HWY_ATTR {
    Vector<T> largest = at.Load(x);
    for (int64_t row = width; row < end; row += width) largest = hn::Max(largest, at.Load(x + row));
    Vector<T> sum = Splat(T{0});
    for (int64_t row = 0; row < end; row += width) {
      const Vector<T> term = SoftmaxTerm<T>(at.Load(x + row), largest);
      at.Store(term, out + row);
      sum = hn::Add(sum, term);
    }
    const Vector<T> factor = hn::Div(Splat(T{1}), sum);
    for (int64_t row = 0; row < end; row += width) at.Store(hn::Mul(at.Load(out + row), factor), out + row);
  });
}

template <typename T>
void Softmax(const T* x, const AxisSplit& split, T* out) {
  for (int64_t outer = 0; outer < split.outer; ++outer) {
    const int64_t start = outer * split.length * split.inner;
    if (split.inner == 1) {
      SoftmaxOfRow(x + start, split.length, out + start);
    } else {
      SoftmaxOfColumns(x + start, split.length, split.inner, out + start);
    }
  }
}

template <typename T, bool kWithRows>
HWY_INLINE void FindMaxima(const RowBlock<T> block, int64_t first_row, T* maxima, int32_t* rows) {
  using Row = hwy::MakeSigned<T>;
  ForEachVector<T>(block.width, [=](auto at) HWY_ATTR {
    Vector<T> largest = at.Load(block.first);
    Vector<Row> where = Splat(static_cast<Row>(first_row));
    for (int64_t row = 1; row < block.rows; ++row) {
      const Vector<T> next = at.Load(block.first + row * block.stride);
      const auto wins = hn::Gt(next, largest);
      largest = hn::IfThenElse(wins, next, largest);
      where =
          hn::IfThenElse(hn::RebindMask(Tag<Row>(), wins), Splat(static_cast<Row>(first_row + row)), where);
    }
    at.Store(largest, maxima);
    if constexpr (kWithRows) {
      std::array<Row, kLanes<T>> found;
      hn::StoreU(where, Tag<Row>(), found.data());
      std::copy_n(found.begin(), at.count(), rows + at.offset);
    }
  });
}

template <typename T>
void MaxOfRows(const RowBlock<T>& block, int64_t first_row, T* maxima, int32_t* rows) {
  if (rows == nullptr) return FindMaxima<T, false>(block, first_row, maxima, rows);
  FindMaxima<T, true>(block, first_row, maxima, rows);
}

template <typename... Types>
constexpr std::tuple<FloatMath<Types>...> kTables{
    FloatMath<Types>{Affine<Types>, Softmax<Types>, MaxOfRows<Types>}...};

const auto* FloatMathTables() { return &kTables<float, double>; }

}  // namespace
}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scull::cpu {

template <typename T>
const FloatMath<T>& FloatMath<T>::Get() {
  return std::get<FloatMath<T>>(*SCULL_BEST_VERSION(FloatMathTables)());
}

template struct FloatMath<float>;
template struct FloatMath<double>;

}  // namespace scull::cpu
#endif
