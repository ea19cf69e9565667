#pragma once

#include <cstring>
#include <span>

#include "kernels/axis_split.h"
#include "kernels/cpu/copy_tensor.h"
#include "kernels/wrapping.h"

namespace scull::cpu {

// A choice among the rows of a tensor that is seen as [outer, length, inner], the same for each outer index.
// The rows that are picked make a tensor [outer, rows.size(), inner].
struct PickedRows {
  AxisSplit whole;
  std::span<const int64_t> rows;

  int64_t count() const { return std::ssize(rows); }

  // Calls visit(offset in the whole, offset among the picked) for each row, in elements.
  template <typename Visitor>
  void ForEach(const Visitor& visit) const {
    for (int64_t outer = 0, picked = 0; outer < whole.outer && whole.inner > 0; ++outer) {
      for (const int64_t row : rows)
        visit((outer * whole.length + row) * whole.inner, picked++ * whole.inner);
    }
  }
};

// `width` is a constant where the compiler should turn the copy into one move.
template <typename Width>
void TakeRowsOfWidth(const std::byte* from, std::span<const int64_t> rows, Width width, std::byte* to) {
  for (const int64_t row : rows) {
    std::memcpy(to, from + row * width, width);
    to += width;
  }
}

inline void TakeRows(CpuContext& cpu, const Tensor& from, const PickedRows& picks, Tensor& to) {
  if (to.size() == 0) return;
  const int64_t width = picks.whole.inner * static_cast<int64_t>(SizeOf(to.dtype()));
  cpu.ParallelFor(picks.whole.outer * picks.count(), GrainForBytes(width), [&](const Part& part) {
    int64_t outer = part.begin / picks.count();
    for (int64_t at = part.begin; at < part.end; ++outer) {
      const int64_t first = at - outer * picks.count();
      const auto rows = picks.rows.subspan(first, std::min(picks.count() - first, part.end - at));
      const std::byte* source = from.bytes() + outer * picks.whole.length * width;
      std::byte* target = to.bytes() + at * width;
      if (width == 4) {
        TakeRowsOfWidth(source, rows, std::integral_constant<int64_t, 4>(), target);
      } else if (width == 8) {
        TakeRowsOfWidth(source, rows, std::integral_constant<int64_t, 8>(), target);
      } else {
        TakeRowsOfWidth(source, rows, width, target);
      }
      at += std::ssize(rows);
    }
  });
}

// The reverse: adds each row of `from` to the row of `to` that was picked for it.
template <typename T>
[[gnu::noinline]] void AddToRows(const Tensor& from, const PickedRows& picks, Tensor& to) {
  const T* terms = from.data<T>();
  T* sums = to.data<T>();
  picks.ForEach([&](int64_t sum, int64_t term) {
    for (int64_t i = 0; i < picks.whole.inner; ++i)
      sums[sum + i] = WrappingAdd(sums[sum + i], terms[term + i]);
  });
}

}  // namespace scull::cpu
