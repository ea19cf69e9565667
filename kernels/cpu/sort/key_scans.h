#pragma once

#include <cstdint>

#include "kernels/cpu/sort/key_range.h"
#include "kernels/cpu/sort/operands.h"

namespace scull::cpu::sort {

// Vectorized passes over the keys of `count` values.
template <typename T>
struct KeyScans {
  static const KeyScans& ForThisCpu();

  bool (*in_order)(const T* values, int64_t count, bool descending);
  KeyRange<T> (*find_range)(const T* values, int64_t count, bool descending);
  void (*to_digits)(const T* values, int64_t count, bool descending, DigitScale<T> scale, uint32_t* digits);
  // Fills `to` with the elements of each row that its sorted words name.
  void (*arrange)(Source<T> from, const uint32_t* words, int rows, int length, Target<T> to);
};

}  // namespace scull::cpu::sort
