#include <cmath>
#include <numeric>

#include "kernels/axis_split.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/simd/copies.h"
#include "kernels/cpu/sort/sort_lanes.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
bool RanksBelow(T a, T b) {
  return a < b || (!std::isnan(a) && std::isnan(b));
}

template <typename T>
void ReferenceArgsort(KernelContext& ctx) {
  const T* x = ctx.Input("X").data<T>();
  T* sorted = ctx.Output("Out").data<T>();
  auto* indices = ctx.Output("Indices").data<int64_t>();
  const AxisSplit split = SplitAt(ctx.Input("X").shape(), ctx.Int("axis"));
  const bool descending = ctx.Bool("descending");
  const std::span order(ctx.cpu().Scratch<int64_t>(split.length), split.length);
  for (int64_t lane = 0; lane < split.lanes(); ++lane) {
    const int64_t start = split.LaneStart(lane);
    const auto at = [&](int64_t position) { return start + position * split.inner; };
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](int64_t a, int64_t b) {
      if (RanksBelow(x[at(a)], x[at(b)])) return !descending;
      return RanksBelow(x[at(b)], x[at(a)]) ? descending : a < b;
    });
    for (int64_t position = 0; position < split.length; ++position) {
      indices[at(position)] = order[position];
      sorted[at(position)] = x[at(order[position])];
    }
  }
}

template <typename T>
void Argsort(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const AxisSplit split = SplitAt(x.shape(), ctx.Int("axis"));
  SortLanes(ctx.cpu(), x.data<T>(), split.outer, split.length, split.inner, ctx.Bool("descending"),
            ctx.Output("Out").data<T>(), ctx.Output("Indices").data<int64_t>());
}

int64_t Checked(int64_t index, int64_t length) {
  SCULL_CHECK(static_cast<uint64_t>(index) < static_cast<uint64_t>(length),
              "Indices holds {}, which is outside a lane of length {}", index, length);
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

// Fed indices need not be a permutation, so the target is cleared first. That also brings it into the cache.
template <typename T>
void ScatterRows(const T* values, const int64_t* indices, int64_t rows, int64_t length, T* target) {
  constexpr int64_t kAhead = 256;
  const int64_t count = rows * length;
  const int64_t rows_at_once = std::max<int64_t>(1024 / length, 1);
  for (int64_t row = 0; row < rows; ++row) {
    T* lane = target + row * length;
    if (row % rows_at_once == 0) std::fill_n(lane, std::min(rows_at_once, rows - row) * length, T{0});
    for (int64_t from = row * length; from < (row + 1) * length; ++from) {
      if (from % 8 == 0 && from + kAhead < count) {
        __builtin_prefetch(indices + from + kAhead);
        __builtin_prefetch(values + from + kAhead);
        __builtin_prefetch(target + std::min(from + rows_at_once * length, count - 1));
      }
      lane[Checked(indices[from], length)] = values[from];
    }
  }
}

// Scatters `width` adjacent lanes into a dense tile. In the tensor itself, their rows would evict one
// another.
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

SCULL_REGISTER_TYPED_KERNEL(argsort, Device::kCpu, ReferenceArgsort, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(argsort, Device::kCpu, Argsort, float, double, int32_t, int64_t).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(argsort_grad, Device::kCpu, ReferenceArgsortGrad, float, double, int32_t,
                            int64_t);
SCULL_REGISTER_TYPED_KERNEL(argsort_grad, Device::kCpu, ArgsortGrad, float, double, int32_t, int64_t)
    .Priority(kTuned);

}  // namespace
}  // namespace scull::cpu
