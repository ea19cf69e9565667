#include "kernels/axis_split.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/sort/candidates.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void TopK(KernelContext& ctx) {
  const int64_t axis = ctx.Int("axis");
  const bool largest = ctx.Bool("largest");
  const T* x = ctx.Input("X").data<T>();
  T* out = ctx.Output("Out").data<T>();
  auto* indices = ctx.Output("Indices").data<int64_t>();
  const AxisSplit from = SplitAt(ctx.Input("X").shape(), axis);
  const AxisSplit to = SplitAt(ctx.Output("Out").shape(), axis);
  ctx.cpu().ParallelFor(from.lanes(), GrainForBytes(from.length * sizeof(Candidate)), [&](const Part& part) {
    auto* candidates = part.cpu.Scratch<Candidate>(from.length);
    for (int64_t lane = part.begin; lane < part.end; ++lane) {
      const T* values = x + from.LaneStart(lane);
      for (int64_t i = 0; i < from.length; ++i)
        candidates[i] = {ToSortKey(values[i * from.inner], largest), i};
      std::partial_sort(candidates, candidates + to.length, candidates + from.length);
      for (int64_t i = 0, at = to.LaneStart(lane); i < to.length; ++i, at += to.inner) {
        indices[at] = candidates[i].second;
        out[at] = values[indices[at] * from.inner];
      }
    }
  });
}

template <typename T>
void TopKGrad(KernelContext& ctx) {
  const int64_t axis = ctx.Int("axis");
  const T* out_grad = ctx.Input("Out@GRAD").data<T>();
  const auto* indices = ctx.Input("Indices").data<int64_t>();
  T* x_grad = ctx.Output("X@GRAD").data<T>();
  const AxisSplit from = SplitAt(ctx.Input("Indices").shape(), axis);
  const AxisSplit to = SplitAt(ctx.Input("X").shape(), axis);
  std::fill_n(x_grad, to.lanes() * to.length, 0);
  for (int64_t lane = 0; lane < from.lanes(); ++lane) {
    T* grads = x_grad + to.LaneStart(lane);
    for (int64_t i = 0, at = from.LaneStart(lane); i < from.length; ++i, at += from.inner) {
      SCULL_CHECK(indices[at] >= 0 && indices[at] < to.length,
                  "element {} of Indices is {}, but a lane has {} elements", at, indices[at], to.length);
      grads[indices[at] * to.inner] = out_grad[at];
    }
  }
}

SCULL_REGISTER_TYPED_KERNEL(top_k_v2, Device::kCpu, TopK, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(top_k_v2_grad, Device::kCpu, TopKGrad, float, double, int32_t, int64_t);

}  // namespace
}  // namespace scull::cpu
