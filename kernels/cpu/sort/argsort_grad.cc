#include "kernels/axis_split.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/simd/copies.h"
#include "kernels/sort_key.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

int64_t Checked(int64_t index, int64_t length) {
  SCULL_CHECK(static_cast<uint64_t>(index) < static_cast<uint64_t>(length), kIndexOutsideLane, index, length);
  return index;
}

template <typename T>
void ReferenceArgsortGrad(KernelContext& ctx) {
  const T* out_grad = ctx.Input("Out@GRAD").data<T>();
  const auto* indices = ctx.Input("Indices").data<int64_t>();
  Tensor& x_grad = ctx.Output("X@GRAD");
  const AxisSplit split = SplitAt(x_grad.shape(), ctx.Int("axis"));
  T* grads = x_grad.data<T>();
  std::fill_n(grads, x_grad.size(), T{0});
  for (int64_t lane = 0; lane < split.lanes(); ++lane) {
    const int64_t start = split.LaneStart(lane);
    for (int64_t position = 0; position < split.length; ++position) {
      const int64_t from = start + position * split.inner;
      grads[start + Checked(indices[from], split.length) * split.inner] = out_grad[from];
    }
  }
}

template <typename T>
void ScatterLane(const T* values, const int64_t* indices, int64_t length, int64_t ahead, T* lane) {
  // Loading a group before storing any of it helps processors that may not move a load ahead of a store.
  constexpr int kGroup = 8;
  int64_t from = 0;
  for (; from + kGroup <= length; from += kGroup) {
    __builtin_prefetch(indices + from + std::min<int64_t>(ahead, 256));
    __builtin_prefetch(values + from + std::min<int64_t>(ahead, 256));
    __builtin_prefetch(lane + from + ahead);
    std::array<int64_t, kGroup> places;
    std::array<T, kGroup> group;
    for (int i = 0; i < kGroup; ++i) places[i] = Checked(indices[from + i], length);
    for (int i = 0; i < kGroup; ++i) group[i] = values[from + i];
    for (int i = 0; i < kGroup; ++i) lane[places[i]] = group[i];
  }
  for (; from < length; ++from) lane[Checked(indices[from], length)] = values[from];
}

// Fed indices need not be a permutation, so the target is cleared first, a cached batch of lanes at a time.
template <typename T>
void ScatterRows(const T* values, const int64_t* indices, int64_t rows, int64_t length, T* target) {
  const int64_t count = rows * length;
  const int64_t batch = std::max<int64_t>(1024 / length, 1) * length;
  for (int64_t begin = 0; begin < count; begin += batch) {
    const int64_t end = std::min(begin + batch, count);
    std::fill(target + begin, target + end, T{0});
    const int64_t ahead = std::min(batch, count - end);
    for (int64_t lane = begin; lane < end; lane += length)
      ScatterLane(values + lane, indices + lane, length, ahead, target + lane);
  }
}

// Scatters `width` adjacent lanes into a dense tile.
// In the tensor itself, their rows would evict one another.
template <typename T>
void ScatterColumns(const T* values, const int64_t* indices, const AxisSplit& split, int64_t width, T* tile,
                    T* target) {
  constexpr int64_t kRowsAhead = 4;
  std::fill_n(tile, split.length * width, T{0});
  for (int64_t row = 0; row < split.length; ++row) {
    const int64_t ahead = std::min(row + kRowsAhead, split.length - 1) * split.inner;
    for (int64_t column = 0; column < width; column += 8) {
      __builtin_prefetch(indices + ahead + column);
      __builtin_prefetch(values + ahead + column);
    }
    for (int64_t column = 0, from = row * split.inner; column < width; ++column, ++from) {
      tile[Checked(indices[from], split.length) * width + column] = values[from];
    }
  }
  constexpr auto kSize = static_cast<int64_t>(sizeof(T));
  CopyRows({reinterpret_cast<const std::byte*>(tile), width * kSize},
           {reinterpret_cast<std::byte*>(target), split.inner * kSize}, split.length, width * kSize);
}

template <typename T>
void ArgsortGrad(KernelContext& ctx) {
  const T* out_grad = ctx.Input("Out@GRAD").data<T>();
  const auto* indices = ctx.Input("Indices").data<int64_t>();
  T* x_grad = ctx.Output("X@GRAD").data<T>();
  const AxisSplit split = SplitAt(ctx.Input("X").shape(), ctx.Int("axis"));
  const int64_t tile_width = std::min<int64_t>(split.inner, 64);
  const int64_t tiles = DivideRoundingUp(split.inner, tile_width);
  const int64_t grain = GrainForBytes(split.length * tile_width * sizeof(int64_t));
  ctx.cpu().ParallelFor(split.outer * tiles, grain, [&](const Part& part) {
    if (split.inner == 1) {
      const int64_t start = part.begin * split.length;
      return ScatterRows(out_grad + start, indices + start, part.end - part.begin, split.length,
                         x_grad + start);
    }
    T* tile = part.cpu.Scratch<T>(split.length * tile_width);
    for (int64_t task = part.begin; task < part.end; ++task) {
      const int64_t column = task % tiles * tile_width;
      const int64_t start = task / tiles * split.length * split.inner + column;
      ScatterColumns(out_grad + start, indices + start, split, std::min(tile_width, split.inner - column),
                     tile, x_grad + start);
    }
  });
}

SCULL_REGISTER_TYPED_KERNEL(argsort_grad, Device::kCpu, ReferenceArgsortGrad, float, double, int32_t,
                            int64_t);
SCULL_REGISTER_TYPED_KERNEL(argsort_grad, Device::kCpu, ArgsortGrad, float, double, int32_t, int64_t)
    .Priority(kTuned);

}  // namespace
}  // namespace scull::cpu
