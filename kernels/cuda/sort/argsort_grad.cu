#include "kernels/cuda/sort/sort_rows.h"
#include "kernels/cuda/team.h"
#include "kernels/lane_index.h"

namespace scull::cuda {
namespace {

// Fed indices need not be a permutation. So that results repeat, the last that names a place claims it. A
// claim is 1 + a position in Out@GRAD's lane, or 0.
template <typename T>
void ArgsortGrad(KernelContext& ctx) {
  constexpr int64_t kLongestForATeam = 8192;
  Stream& stream = StreamOf(ctx);
  const AxisSplit split = SplitAt(ctx.Input("X").shape(), ctx.Int("axis"));
  const LaneIndex lanes(split);
  const auto* indices = In<int64_t>(ctx, "Indices");
  const T* out_grad = In<T>(ctx, "Out@GRAD");
  T* x_grad = Out<T>(ctx, "X@GRAD");
  const FaultSite fault = stream.ExpectFault(kIndexOutsideLane);
  CheckCanSort(split.length);
  const auto claim = [=] __device__(uint32_t* claims, int64_t position, int64_t index) {
    if (index < 0 || index >= split.length) return fault.Report(index, split.length);
    atomicMax(&claims[index * split.inner], static_cast<uint32_t>(position + 1));
  };
  const auto claimant = [=] __device__(int64_t start, uint32_t claimed) {
    return claimed == 0 ? 0 : out_grad[start + (claimed - 1) * split.inner];
  };

  if (split.inner == 1 && split.length <= kLongestForATeam) {
    const auto scatter = [=] __device__(const Team& team, int64_t lane) {
      const int64_t start = lane * split.length;
      auto* claims = team.memory<uint32_t>();
      team.ForEach(split.length, [&](int64_t i) { claims[i] = 0; });
      team.LoadAndStore(
          split.length, [&](int64_t i) { return indices[start + i]; },
          [&](int64_t i, int64_t index) { claim(claims, i, index); });
      team.LoadAndStore(
          split.length, [&](int64_t i) { return claimant(start, claims[i]); },
          [&](int64_t i, T grad) { x_grad[start + i] = grad; });
    };
    return ForEachTeam(stream, split.lanes(), split.length / 8, scatter, split.length * sizeof(uint32_t));
  }

  auto* claims = stream.Scratch<uint32_t>(split.size());
  stream.Zero(claims, split.size() * sizeof *claims);
  ForEach(stream, split.size(), [=] __device__(int64_t i) {
    const int64_t position = lanes.PositionOf(i);
    claim(claims + i - position * split.inner, position, indices[i]);
  });
  Tabulate(stream, split.size(), x_grad,
           [=] __device__(int64_t i) { return claimant(i - lanes.PositionOf(i) * split.inner, claims[i]); });
}

SCULL_REGISTER_TYPED_KERNEL(argsort_grad, Device::kCuda, ArgsortGrad, float, double, int32_t, int64_t);

}  // namespace
}  // namespace scull::cuda
