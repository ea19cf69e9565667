#include "kernels/axis_split.h"
#include "kernels/cuda/sort/sort_rows.h"
#include "kernels/sort_key.h"

namespace scull::cuda {
namespace {

// The lanes of X, and those of the outputs, which hold their first elements in sorted order.
template <typename T>
struct Lanes {
  Lanes(const KernelContext& ctx, int64_t axis, bool is_descending)
      : split(SplitAt(ctx.Input("X").shape(), axis)),
        kept(SplitAt(ctx.Output("Out").shape(), axis)),
        descending(is_descending),
        x(In<T>(ctx, "X")),
        out(Out<T>(ctx, "Out")),
        indices(Out<int64_t>(ctx, "Indices")) {}

  // `start` is the first element of a lane.
  __device__ SortKey<T> KeyAt(int64_t start, int64_t position) const {
    return ToSortKey(x[start + position * split.inner], descending);
  }
  __device__ void Place(int64_t lane, int64_t position, int64_t rank) const {
    const int64_t at = kept.LaneStart(lane) + rank * split.inner;
    out[at] = x[split.LaneStart(lane) + position * split.inner];
    indices[at] = position;
  }

  AxisSplit split;
  AxisSplit kept;
  bool descending;
  const T* x;
  T* out;
  int64_t* indices;
};

// Each element counts those that go before it.
template <typename T>
void SortByCounting(Stream& stream, const Lanes<T> lanes) {
  ForEach(stream, lanes.split.size(), [=] __device__(int64_t i) {
    const int64_t position = lanes.split.PositionOf(i);
    const int64_t start = i - position * lanes.split.inner;
    const SortKey<T> key = lanes.KeyAt(start, position);
    int rank = 0;
    for (int other = 0; other < lanes.split.length; ++other) {
      const SortKey<T> other_key = lanes.KeyAt(start, other);
      rank += other_key < key || (other_key == key && other < position);
    }
    if (rank < lanes.kept.length) lanes.Place(lanes.split.LaneOf(i), position, rank);
  });
}

template <typename T>
void SortByRadix(Stream& stream, const Lanes<T> lanes) {
  const AxisSplit split = lanes.split;
  const auto key_of = [=] __device__(int64_t lane, int64_t position) {
    return lanes.KeyAt(split.LaneStart(lane), position);
  };
  const uint32_t* order = SortRows<SortKey<T>>(stream, split.lanes(), split.length, key_of).positions;
  ForEach(stream, lanes.kept.size(), [=] __device__(int64_t i) {
    const int64_t lane = lanes.kept.LaneOf(i);
    const int64_t rank = lanes.kept.PositionOf(i);
    lanes.Place(lane, order[lane * split.length + rank], rank);
  });
}

template <typename T>
void Sort(Stream& stream, const Lanes<T>& lanes) {
  constexpr int64_t kLongestToCount = 64;
  if (lanes.split.length <= kLongestToCount) return SortByCounting(stream, lanes);
  SortByRadix(stream, lanes);
}

template <typename T>
void Argsort(KernelContext& ctx) {
  Sort(StreamOf(ctx), Lanes<T>(ctx, ctx.Int("axis"), ctx.Bool("descending")));
}

template <typename T>
void TopKV2(KernelContext& ctx) {
  Sort(StreamOf(ctx), Lanes<T>(ctx, ctx.Int("axis"), ctx.Bool("largest")));
}

template <typename T>
void TopK(KernelContext& ctx) {
  Sort(StreamOf(ctx), Lanes<T>(ctx, -1, /*is_descending=*/true));
}

// Fed indices need not be a permutation. So that results repeat, the last that names a place claims it.
template <typename T>
void ArgsortGrad(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const AxisSplit split = SplitAt(ctx.Input("X").shape(), ctx.Int("axis"));
  const auto* indices = In<int64_t>(ctx, "Indices");
  const T* out_grad = In<T>(ctx, "Out@GRAD");
  T* x_grad = Out<T>(ctx, "X@GRAD");
  auto* claims = stream.Scratch<unsigned long long>(split.size());  // 1 + an element of Out@GRAD, or 0.
  stream.Zero(claims, split.size() * sizeof *claims);
  const FaultSite fault = stream.ExpectFault(kIndexOutsideLane);
  ForEach(stream, split.size(), [=] __device__(int64_t i) {
    const int64_t index = indices[i];
    if (index < 0 || index >= split.length) return fault.Report(index, split.length);
    atomicMax(&claims[i + (index - split.PositionOf(i)) * split.inner],
              static_cast<unsigned long long>(i) + 1);
  });
  ForEach(stream, split.size(),
          [=] __device__(int64_t i) { x_grad[i] = claims[i] == 0 ? 0 : out_grad[claims[i] - 1]; });
}

SCULL_REGISTER_TYPED_KERNEL(argsort, Device::kCuda, Argsort, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(argsort_grad, Device::kCuda, ArgsortGrad, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(top_k_v2, Device::kCuda, TopKV2, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(top_k, Device::kCuda, TopK, float, double, int32_t, int64_t);

}  // namespace
}  // namespace scull::cuda
