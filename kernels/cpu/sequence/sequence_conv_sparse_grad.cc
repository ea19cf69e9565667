// The work is done on strips of X's columns, one cache line wide. A strip holds a slot for each position
// that a sequence's windows read, padding included, so every window is `taps` adjacent lines.
#include "kernels/cpu/sequence/sequence_conv_sparse_grad.h"

#include <atomic>
#include <numeric>
#include <optional>

#include "kernels/cpu/grain.h"
#include "kernels/cpu/product/sparse_product.h"
#include "kernels/cpu/sequence/context_matrix.h"
#include "kernels/cpu/simd/matrices.h"

namespace scull::cpu {
namespace {

// The dense products win if more than one element in this many is not zero.
constexpr int64_t kLeastSparsity = 4;
// Slots that stay in the first-level cache while each filter sums its windows among them.
constexpr int64_t kBlockSlots = 320;

template <typename T>
struct Slots {
  int64_t count;
  const T** sources;  // Rows of X or of the padding.
  T** grads;          // Rows of X@GRAD. Padding has one that nothing reads.
  int64_t* steps;     // The row of Out whose window starts here, or -1.
};

template <typename T>
Slots<T> ListSlots(const KernelContext& ctx, const ContextWindow& window, int64_t most) {
  CpuContext& cpu = ctx.cpu();
  const WindowSource<T> source = ForwardSource<T>(ctx, window);
  const Lod::Offsets& offsets = ctx.Input("X").lod().back();
  Tensor* const wanted = ctx.OptionalOutput("X@GRAD");
  T* const grad = wanted == nullptr ? nullptr : wanted->data<T>();
  T* const unread = cpu.Scratch<T>(window.in_width);
  Slots<T> slots{0, cpu.Scratch<const T*>(most), cpu.Scratch<T*>(most), cpu.Scratch<int64_t>(most)};
  for (size_t sequence = 0; sequence + 1 < offsets.size(); ++sequence) {
    const int64_t length = offsets[sequence + 1] - offsets[sequence];
    for (int64_t i = 0; length > 0 && i < length + window.taps - 1; ++i, ++slots.count) {
      const int64_t position = window.start + i;
      const bool is_padding = position < 0 || position >= length;
      const int64_t at = is_padding ? window.PaddingRow(position, length) * source.padding_stride
                                    : (offsets[sequence] + position) * window.in_width;
      slots.sources[slots.count] = (is_padding ? source.padding : source.rows) + at;
      slots.grads[slots.count] = is_padding || grad == nullptr ? unread : grad + at;
      slots.steps[slots.count] = i < length ? offsets[sequence] + i : -1;
    }
  }
  return slots;
}

// The nonzeros of Out@GRAD, listed in two ways.
template <typename T>
struct Nonzeros {
  SparseRows<T> by_slot;  // Their offsets are those of filters, each of `taps` lines.
  SparseRows<T>
      by_filter;  // For each block of slots, a row for each filter. Their offsets are those of slots.
};

template <typename T>
std::optional<Nonzeros<T>> FindNonzeros(const KernelContext& ctx, const ContextWindow& window,
                                        const Slots<T>& slots) {
  CpuContext& cpu = ctx.cpu();
  const int64_t filters = window.out_width;
  const int64_t most = window.rows * filters / kLeastSparsity;
  auto* places = cpu.Scratch<typename SparseProduct<T>::Index>(most + filters + kLineSize<T>);
  auto* slot_starts = cpu.Scratch<int32_t>(slots.count + 1);
  const T* out_grad = ctx.Input("Out@GRAD").data<T>();
  const auto find = SparseProduct<T>::Get().find_nonzeros;
  int64_t found = slot_starts[0] = 0;
  for (int64_t slot = 0; slot < slots.count; ++slot) {
    if (slots.steps[slot] >= 0)
      found += find(out_grad + slots.steps[slot] * filters, filters, places + found);
    if (found > most) return std::nullopt;
    slot_starts[slot + 1] = static_cast<int32_t>(found);
  }

  const auto for_each = [&](const auto& visit) {
    for (int64_t slot = 0; slot < slots.count; ++slot) {
      for (int64_t i = slot_starts[slot]; i < slot_starts[slot + 1]; ++i)
        visit(i, slot, slot / kBlockSlots * filters + places[i]);
    }
  };
  // A counting sort. Entry list + 1 is first the list's start, and has become its end once it is filled.
  const int64_t lists = DivideRoundingUp(slots.count, kBlockSlots) * filters;
  auto* filter_starts = cpu.Scratch<int32_t>(lists + 2);
  std::fill_n(filter_starts, lists + 2, 0);
  for_each([&](int64_t /*i*/, int64_t /*slot*/, int64_t list) { ++filter_starts[list + 2]; });
  std::partial_sum(filter_starts, filter_starts + lists + 2, filter_starts);
  auto* by_slot = cpu.Scratch<Term<T>>(most);
  auto* by_filter = cpu.Scratch<Term<T>>(most);
  for_each([&](int64_t i, int64_t slot, int64_t list) {
    const T value = out_grad[slots.steps[slot] * filters + places[i]];
    by_slot[i] = {static_cast<int32_t>(places[i] * window.taps * kLineSize<T>), value};
    by_filter[filter_starts[list + 1]++] = {static_cast<int32_t>(slot * kLineSize<T>), value};
  });
  return Nonzeros<T>{{slot_starts, by_slot, slots.count}, {filter_starts, by_filter, lists}};
}

// One thread's strips. Each gradient returns false as soon as it meets a factor that is not finite.
template <typename T>
class Strips {
 public:
  Strips(const Part& part, const ContextWindow& window, const Slots<T>& slots)
      : window_(window),
        slots_(slots),
        begin_(part.begin * kLine),
        end_(std::min(part.end * kLine, window.in_width)),
        rows_(part.cpu.Scratch<T>(slots.count * kLine), slots.count * kLine),
        filters_(part.cpu.Scratch<T>(window.out_width * filter_size()), window.out_width * filter_size()),
        upcoming_(part.cpu.Scratch<const void*>(slots.count + window.taps * window.out_width)) {}

  bool XGrad(const T* filter, const SparseRows<T>& by_slot) const {
    std::ranges::fill(rows_, T{0});
    for (int64_t column = begin_; column < end_; column += kLine) {
      const int64_t width = WidthAt(column);
      if (width < kLine) std::ranges::fill(filters_, T{0});
      for (int64_t tap = 0; tap < window_.taps; ++tap) {
        const MatrixView<T> weights{filter + FilterOffset(tap, column), width, window_.out_width};
        matrices_.copy(weights.Transposed(), filters_.data() + tap * kLine, filter_size());
      }
      if (!matrices_.is_finite(filters_.data(), std::ssize(filters_))) return false;
      product_.accumulate(by_slot, filters_.data(), window_.taps, rows_.data(), kLine,
                          ListLines(slots_.grads, column, filter, column + kLine));
      product_.scatter(rows_.data(), {slots_.grads, slots_.grads + slots_.count}, column, width);
    }
    return true;
  }

  bool FilterGrad(const SparseRows<T>& by_filter, T* grad) const {
    const int64_t filters = window_.out_width;
    for (int64_t column = begin_; column < end_; column += kLine) {
      const int64_t width = WidthAt(column);
      product_.gather({slots_.sources, slots_.sources + slots_.count}, column, width, rows_.data());
      if (!matrices_.is_finite(rows_.data(), std::ssize(rows_))) return false;
      std::ranges::fill(filters_, T{0});
      const Upcoming upcoming = ListLines(slots_.sources, column + kLine, grad, column);
      const auto due = [&](int64_t list) {
        return upcoming.begin() + std::ssize(upcoming) * list / by_filter.rows;
      };
      for (int64_t list = 0; list < by_filter.rows; list += filters) {
        product_.accumulate({by_filter.starts + list, by_filter.terms, filters}, rows_.data(), window_.taps,
                            filters_.data(), filter_size(), {due(list), due(list + filters)});
      }
      for (int64_t tap = 0; tap < window_.taps; ++tap) {
        const MatrixView<T> sums{filters_.data() + tap * kLine, filters, width, filter_size()};
        matrices_.copy(sums.Transposed(), grad + FilterOffset(tap, column), filters);
      }
    }
    return true;
  }

 private:
  static constexpr int64_t kLine = kLineSize<T>;

  int64_t filter_size() const { return window_.taps * kLine; }
  int64_t WidthAt(int64_t column) const { return std::min(kLine, end_ - column); }
  int64_t FilterOffset(int64_t tap, int64_t column) const {
    return (tap * window_.in_width + column) * window_.out_width;
  }

  // The lines of a strip of X and of a strip of the filter, or of their gradients. Where a row's share
  // straddles two lines, the first came with the strip before.
  Upcoming ListLines(const T* const* rows, int64_t row_column, const T* filter, int64_t filter_column) const {
    const void** next = upcoming_;
    if (const int64_t last = row_column + WidthAt(row_column) - 1; last >= row_column)
      next = std::transform(rows, rows + slots_.count, next, [last](const T* row) { return row + last; });
    const int64_t weights = WidthAt(filter_column) * window_.out_width;
    for (int64_t tap = 0; tap < window_.taps; ++tap) {
      const int64_t first = FilterOffset(tap, filter_column);
      for (int64_t i = 0; i < weights; i += kLine) *next++ = filter + first + i;
    }
    return {upcoming_, next};
  }

  const Matrices<T>& matrices_ = Matrices<T>::Get();
  const SparseProduct<T>& product_ = SparseProduct<T>::Get();
  const ContextWindow& window_;
  const Slots<T>& slots_;
  int64_t begin_;
  int64_t end_;
  std::span<T> rows_;     // [slot, line]
  std::span<T> filters_;  // [filter, tap, line]
  const void** upcoming_;
};

}  // namespace

template <typename T>
bool TrySparseSequenceConvGrad(const KernelContext& ctx, const ContextWindow& window) {
  constexpr int64_t kLine = kLineSize<T>;
  constexpr int64_t kMostLines = INT32_MAX / kLine;  // Terms have 32-bit offsets.
  const int64_t grad_size = window.rows * window.out_width;
  // Listing the nonzeros and transposing the filter are repaid only by wide rows, and enough of them.
  if (window.in_width < 2 * kLine || window.rows < kRowUnit) return false;
  if (std::max({grad_size, window.rows, window.taps * window.out_width}) > kMostLines) return false;
  const int64_t sequences = std::min(std::ssize(ctx.Input("X").lod().back()) - 1, window.rows);
  const int64_t most_slots = window.rows + sequences * (window.taps - 1);
  if (most_slots > kMostLines) return false;

  const CpuContext::ScratchScope scope(ctx.cpu());
  const Slots<T> slots = ListSlots<T>(ctx, window, most_slots);
  const std::optional<Nonzeros<T>> nonzeros = FindNonzeros(ctx, window, slots);
  if (!nonzeros) return false;

  Tensor* x_grad = ctx.OptionalOutput("X@GRAD");
  Tensor* filter_grad = ctx.OptionalOutput("Filter@GRAD");
  const bool reads_every_row = window.start <= 0 && window.start + window.taps > 0;
  if (x_grad != nullptr && !reads_every_row) std::fill_n(x_grad->data<T>(), x_grad->size(), T{0});
  const T* filter = ctx.Input("Filter").data<T>();
  std::atomic<bool> is_finite = true;
  const int64_t grain = GrainForMultiplies(grad_size / kLeastSparsity * window.taps * kLine);
  ctx.cpu().ParallelFor(DivideRoundingUp(window.in_width, kLine), grain, [&](const Part& part) {
    const Strips<T> strips(part, window, slots);
    if (x_grad != nullptr && !strips.XGrad(filter, nonzeros->by_slot)) is_finite = false;
    if (filter_grad != nullptr && !strips.FilterGrad(nonzeros->by_filter, filter_grad->data<T>()))
      is_finite = false;
  });
  return is_finite;
}

template bool TrySparseSequenceConvGrad<float>(const KernelContext&, const ContextWindow&);
template bool TrySparseSequenceConvGrad<double>(const KernelContext&, const ContextWindow&);

}  // namespace scull::cpu
