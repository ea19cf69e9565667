// Helpers for loops over vectors. Like Highway's own headers, this is compiled once for each instruction set.
#if defined(SCULL_VECTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SCULL_VECTORS_INL_H
#undef SCULL_VECTORS_INL_H
#else
#define SCULL_VECTORS_INL_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>
#include <cstring>

// A loop over an array of vectors must unroll fully, or they would live in memory.
#define SCULL_UNROLLED _Pragma("GCC unroll 16")

// The same goes for a lambda that touches them.
#define SCULL_INLINED HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace scull::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
using Tag = hn::ScalableTag<T>;
template <typename T>
using Vector = hn::Vec<Tag<T>>;
template <typename T>
constexpr int64_t kLanes = hn::MaxLanes(Tag<T>());

template <typename T>
HWY_INLINE Vector<T> Splat(T value) {
  return hn::Set(Tag<T>(), value);
}

// relu. As in Paddle, NaN gives 0.
template <typename T>
HWY_INLINE Vector<T> Rectify(Vector<T> values) {
  return hn::IfThenElseZero(hn::Gt(values, Splat(T{0})), values);
}

// The hardware's prefetcher stops at page ends, and leaves one core short of the memory's bandwidth.
// The address may lie outside any object, so it is worked out as an integer.
HWY_INLINE void PrefetchAhead(const void* address, int64_t bytes = 2048) {
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(address) + bytes));  // NOLINT(*-int-to-ptr)
}

// One vector's worth of elements, at the same offset in any number of arrays.
template <typename T>
struct WholeVector {
  int64_t offset;

  HWY_INLINE Vector<T> Load(const T* array) const { return hn::LoadU(Tag<T>(), array + offset); }
  HWY_INLINE void Store(Vector<T> values, T* array) const { hn::StoreU(values, Tag<T>(), array + offset); }
  HWY_INLINE Vector<T> Keep(Vector<T> values, Vector<T> /*filler*/) const { return values; }
  HWY_INLINE int64_t count() const { return kLanes<T>; }
};

// The same for the few elements at an array's end. The other lanes load as zeros, and are not stored.
template <typename T>
struct PartialVector {
  int64_t offset;
  int64_t lanes;

  HWY_INLINE Vector<T> Load(const T* array) const {
    if constexpr (HWY_MEM_OPS_MIGHT_FAULT) {
      std::array<T, kLanes<T>> copy{};
      std::memcpy(copy.data(), array + offset, lanes * sizeof(T));
      return hn::LoadU(Tag<T>(), copy.data());
    } else {
      return hn::MaskedLoad(hn::FirstN(Tag<T>(), lanes), Tag<T>(), array + offset);
    }
  }
  HWY_INLINE void Store(Vector<T> values, T* array) const {
    if constexpr (HWY_MEM_OPS_MIGHT_FAULT) {
      std::array<T, kLanes<T>> copy;
      hn::StoreU(values, Tag<T>(), copy.data());
      std::memcpy(array + offset, copy.data(), lanes * sizeof(T));
    } else {
      hn::BlendedStore(values, hn::FirstN(Tag<T>(), lanes), Tag<T>(), array + offset);
    }
  }
  // `values` with `filler` in the other lanes.
  HWY_INLINE Vector<T> Keep(Vector<T> values, Vector<T> filler) const {
    return hn::IfThenElse(hn::FirstN(Tag<T>(), lanes), values, filler);
  }
  HWY_INLINE int64_t count() const { return lanes; }
};

// Calls body(WholeVector) along `count` elements, and body(PartialVector) for what remains.
template <typename T, typename Body>
HWY_INLINE void ForEachVector(int64_t count, const Body& body) {
  int64_t offset = 0;
  for (; offset + kLanes<T> <= count; offset += kLanes<T>) body(WholeVector<T>{offset});
  if (offset < count) body(PartialVector<T>{offset, count - offset});
}

}  // namespace scull::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
