#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

// The product of a sparse matrix and a narrow dense one, for float and double.
namespace scull::cpu {

// The dense operands are made of cache lines, and aligned to them.
template <typename T>
inline constexpr int64_t kLineSize = 64 / sizeof(T);

// `value` times the row of the dense operand that starts at `offset`.
template <typename T>
struct Term {
  int32_t offset;
  T value;
};

// Row r of the product is the sum of terms[starts[r]] up to terms[starts[r + 1]].
template <typename T>
struct SparseRows {
  const int32_t* starts;
  const Term<T>* terms;
  int64_t rows;  // At least one.
};

// Lines that will be needed soon. A product fetches a few with each row, so they arrive while it computes.
using Upcoming = std::span<const void* const>;

// The loops, in the best instruction set.
template <typename T>
struct SparseProduct {
  using Index = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;

  // Lists the places of the values other than 0, and counts them. `places` has room for `count` and a line.
  int64_t (*find_nonzeros)(const T* values, int64_t count, Index* places);
  // Adds the product, whose rows are `lines` long, to rows that start `out_stride` apart and may overlap.
  void (*accumulate)(const SparseRows<T>& left, const T* right, int64_t lines, T* out, int64_t out_stride,
                     Upcoming upcoming);
  // Copies `width` elements, from `column` on, of each row into a line of its own.
  void (*gather)(std::span<const T* const> rows, int64_t column, int64_t width, T* lines);
  // Moves them back, and leaves zeros in the lines.
  void (*scatter)(T* lines, std::span<T* const> rows, int64_t column, int64_t width);

  static const SparseProduct& Get();
};

}  // namespace scull::cpu
