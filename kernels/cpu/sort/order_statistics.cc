#include "framework/elements.h"
#include "kernels/axis_split.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/sort/candidates.h"
#include "kernels/cpu/strided_copy.h"
#include "operators/sort/median_axes.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// Returns the position of one candidate, and may reorder them.
using Chooser = int64_t (*)(std::span<Candidate> lane, int64_t rank);

int64_t ChooseByRank(std::span<Candidate> lane, int64_t rank) {
  std::ranges::nth_element(lane, lane.begin() + rank);
  return lane[rank].second;
}

int64_t ChooseMostFrequent(std::span<Candidate> lane, int64_t /*rank*/) {
  std::ranges::sort(lane);
  int64_t chosen = 0;
  for (int64_t i = 0, run = 0, longest = 0; i < std::ssize(lane); ++i) {
    run = i > 0 && lane[i].first == lane[i - 1].first ? run + 1 : 1;
    if (run > longest) longest = run, chosen = lane[i].second;
  }
  return chosen;
}

template <typename T>
void ChooseInLanes(KernelContext& ctx, Chooser choose, int64_t rank) {
  const AxisSplit split = SplitAt(ctx.Input("X").shape(), ctx.Int("axis"));
  const T* x = ctx.Input("X").data<T>();
  T* out = ctx.Output("Out").data<T>();
  auto* indices = ctx.Output("Indices").data<int64_t>();
  ctx.cpu().ParallelFor(split.lanes(), GrainForBytes(split.length * sizeof(Candidate)),
                        [&](const Part& part) {
                          const std::span candidates(part.cpu.Scratch<Candidate>(split.length), split.length);
                          for (int64_t lane = part.begin; lane < part.end; ++lane) {
                            const T* values = x + split.LaneStart(lane);
                            for (int64_t i = 0; i < split.length; ++i)
                              candidates[i] = {ToDistinctKey(values[i * split.inner], i), i};
                            indices[lane] = choose(candidates, rank);
                            out[lane] = values[indices[lane] * split.inner];
                          }
                        });
}

template <typename T>
void Kthvalue(KernelContext& ctx) {
  ChooseInLanes<T>(ctx, ChooseByRank, ctx.Int("k") - 1);
}

template <typename T>
void Mode(KernelContext& ctx) {
  ChooseInLanes<T>(ctx, ChooseMostFrequent, 0);
}

// A copy of x in which the elements of each median are adjacent.
Tensor WithReducedAxesLast(KernelContext& ctx, const Tensor& x) {
  Tensor rows = ScratchTensor(ctx.cpu(), x.dtype(), {x.size()});
  if (x.size() > 0)
    CopyFromView(ctx.cpu(), x, StridedView(x.shape()).Permuted(MedianAxesLast(ctx, x.shape())), rows);
  return rows;
}

// The positions of the lower and the upper median, or -1.
template <typename T>
std::array<int64_t, 2> FindMiddle(std::span<const T> row, bool skips_nan, Candidate* candidates) {
  int64_t count = 0;
  for (int64_t i = 0; i < std::ssize(row); ++i) {
    if (!std::isnan(row[i])) {
      candidates[count++] = {ToSortKey(row[i], false), i};
    } else if (!skips_nan) {
      return {i, i};
    }
  }
  if (count == 0) return {-1, -1};
  const int64_t upper = ChooseByRank({candidates, candidates + count}, count / 2);
  return {count % 2 == 1 ? upper : std::max_element(candidates, candidates + count / 2)->second, upper};
}

template <typename T>
void TakeMedians(KernelContext& ctx, const Tensor& x, bool skips_nan, Tensor& out, Tensor& places) {
  const Tensor rows = WithReducedAxesLast(ctx, x);
  const int64_t length = x.size() / out.size();
  const int64_t taken = places.size() / out.size();  // Both middle elements, or the lower alone.
  ctx.cpu().ParallelFor(out.size(), GrainForBytes(length * sizeof(Candidate)), [&](const Part& part) {
    auto* candidates = part.cpu.Scratch<Candidate>(length);
    for (int64_t i = part.begin; i < part.end; ++i) {
      const std::span row(rows.data<T>() + i * length, length);
      const std::array middle = FindMiddle(row, skips_nan, candidates);
      std::copy_n(middle.begin(), taken, places.data<int64_t>() + i * taken);
      out.data<T>()[i] =
          middle[0] < 0 ? std::numeric_limits<T>::quiet_NaN()
                        : static_cast<T>((static_cast<Number>(row[middle[0]]) + row[middle[taken - 1]]) / 2);
    }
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

SCULL_REGISTER_TYPED_KERNEL(kthvalue, Device::kCpu, Kthvalue, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(mode, Device::kCpu, Mode, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(nanmedian, Device::kCpu, Nanmedian, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(median, Device::kCpu, Median, float, double, int32_t, int64_t);

}  // namespace
}  // namespace scull::cpu
