#include <limits>
#include <numeric>

#include "kernels/axis_split.h"
#include "kernels/cuda/sequences.h"
#include "kernels/cuda/sort/sorted_rows.h"
#include "kernels/cuda/strided_copy.h"
#include "kernels/cuda/team.h"
#include "operators/sort/median_axes.h"

namespace scull::cuda {
namespace {

// A copy in scratch memory, with the axes in that order.
template <typename T>
const T* Permute(Stream& stream, const T* x, const Shape& shape, const Shape& order) {
  T* copy = stream.Scratch<T>(shape.Count());
  if (shape.Count() > 0) CopyFromView(stream, x, StridedView(shape).Permuted(order), copy);
  return copy;
}

template <typename T>
SortedRows<T> SortLanes(const KernelContext& ctx, const AxisSplit& split, int64_t kept) {
  const T* rows = In<T>(ctx, "X");
  if (split.inner > 1)
    rows = Permute(StreamOf(ctx), rows, {split.outer, split.length, split.inner}, {0, 2, 1});
  return {StreamOf(ctx), rows, split.lanes(), split.length, kept, /*descending=*/false};
}

template <typename T>
void Kthvalue(KernelContext& ctx) {
  const AxisSplit split = SplitAt(ctx.Input("X").shape(), ctx.Int("axis"));
  const SortedRows<T> sorted = SortLanes<T>(ctx, split, ctx.Int("k"));
  T* out = Out<T>(ctx, "Out");
  auto* indices = Out<int64_t>(ctx, "Indices");
  ForEach(StreamOf(ctx), split.lanes(), [=] __device__(int64_t lane) {
    out[lane] = sorted.ValueAt(lane, sorted.width - 1);
    indices[lane] = sorted.PositionAt(lane, sorted.width - 1);
  });
}

// How many elements of a sorted row lie below a sort key.
template <typename T>
__device__ int64_t CountBelow(const SortedRows<T>& sorted, int64_t row, SortKey<T> key) {
  return FindLastStart(sorted.width + 1, 0, [&](int64_t count) {
    return ToSortKey(sorted.ValueAt(row, count - 1), /*descending=*/false) < key ? 0 : 1;
  });
}

template <typename T>
void Mode(KernelContext& ctx) {
  const AxisSplit split = SplitAt(ctx.Input("X").shape(), ctx.Int("axis"));
  const SortedRows<T> sorted = SortLanes<T>(ctx, split, split.length);
  T* out = Out<T>(ctx, "Out");
  auto* indices = Out<int64_t>(ctx, "Indices");
  ForEachTeam(StreamOf(ctx), split.lanes(), split.length, [=] __device__(const Team& team, int64_t lane) {
    // No two NaNs are equal.
    const auto equals_before = [&](int64_t rank) {
      const T value = sorted.ValueAt(lane, rank);
      return IsNan(value) ? 0 : rank - CountBelow(sorted, lane, ToSortKey(value, /*descending=*/false));
    };
    const int64_t most = team.Reduce<Extreme<int64_t, true>>(sorted.width, equals_before);
    const int64_t chosen = team.Reduce<Extreme<int64_t, false>>(
        sorted.width, [&](int64_t rank) { return equals_before(rank) == most ? rank : sorted.width; });
    team.Once([&] {
      out[lane] = sorted.ValueAt(lane, chosen);
      indices[lane] = sorted.PositionAt(lane, chosen);
    });
  });
}

// That of two integers drops its fraction.
template <typename T>
constexpr T MeanOfTwo(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>((__int128_t{a} + b) / 2);
  } else {
    return std::midpoint(a, b);
  }
}

template <typename T>
void TakeMedians(const KernelContext& ctx, const Tensor& x, bool skips_nan, const Tensor& medians,
                 const Tensor& places) {
  Stream& stream = StreamOf(ctx);
  const int64_t length = x.size() / medians.size();
  const int64_t taken = places.size() / medians.size();  // Both middle elements, or the lower alone.
  const SortedRows<T> sorted(stream,
                             Permute(stream, Elements<T>(x), x.shape(), MedianAxesLast(ctx, x.shape())),
                             medians.size(), length, length, /*descending=*/false);
  T* out = Elements<T>(medians);
  auto* positions = Elements<int64_t>(places);
  ForEach(stream, medians.size(), [=] __device__(int64_t row) {
    const T nan = std::numeric_limits<T>::quiet_NaN();
    const int64_t numbers =
        std::is_integral_v<T> ? length : CountBelow(sorted, row, ToSortKey(nan, /*descending=*/false));
    const bool is_spoiled = numbers < length && !skips_nan;
    const bool has_none = numbers == 0 && !is_spoiled;
    const int64_t ranks[] = {is_spoiled ? numbers : (numbers - 1) / 2, is_spoiled ? numbers : numbers / 2};
    for (int64_t i = 0; i < taken; ++i)
      positions[row * taken + i] = has_none ? -1 : sorted.PositionAt(row, ranks[i]);
    out[row] =
        has_none ? nan : MeanOfTwo(sorted.ValueAt(row, ranks[0]), sorted.ValueAt(row, ranks[taken - 1]));
  });
}

template <typename T>
void Nanmedian(KernelContext& ctx) {
  TakeMedians<T>(ctx, ctx.Input("X"), /*skips_nan=*/true, ctx.Output("Out"), ctx.Output("MedianIndex"));
}

template <typename T>
void Median(KernelContext& ctx) {
  TakeMedians<T>(ctx, ctx.Input("x"), /*skips_nan=*/false, ctx.Output("out"), ctx.Output("medians"));
}

SCULL_REGISTER_TYPED_KERNEL(kthvalue, Device::kCuda, Kthvalue, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(mode, Device::kCuda, Mode, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(nanmedian, Device::kCuda, Nanmedian, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(median, Device::kCuda, Median, float, double, int32_t, int64_t);

}  // namespace
}  // namespace scull::cuda
