#include "kernels/cpu/sort/sort_lanes.h"

#include <algorithm>

#include "kernels/cpu/sort/network.h"
#include "kernels/cpu/sort/row_sorter.h"

namespace scull::cpu {
namespace {

using sort::kGrain;
using sort::kRowsSideBySide;
using sort::RowSorter;
using sort::Target;

// Strided lanes are copied to rows and back in groups.
constexpr int64_t kMaxGroup = 32;

// A wide group uses whole cache lines if `inner` is large, and saves calls if lanes are short. Otherwise it
// only crowds the cache.
int64_t GroupSize(int64_t length, int64_t inner) {
  const int64_t useful = std::max(inner, 1024 / length);
  const int64_t affordable = (int64_t{1} << 20) / length;
  return std::clamp<int64_t>(std::min(useful, affordable) / kRowsSideBySide * kRowsSideBySide,
                             kRowsSideBySide, kMaxGroup);
}

// Neighbouring lanes of the tensor.
struct LaneGroup {
  // Calls move(offset in the tensor, offset in a [lanes, length] matrix) on each element.
  template <typename T, typename Move>
  void ForEachElement(CpuContext& cpu, const T* tensor, Move move) const {
    // Going a band of steps at a time uses up cache lines on both sides before a stride can evict them.
    constexpr int64_t kBand = 8;
    cpu.ParallelFor(length, kGrain, [*this, tensor, move](const Part& part) {
      int64_t step = part.begin;
      for (; step + kBand <= part.end; step += kBand) {
        // The hardware does not follow a long stride, so the lines of a later band are asked for here.
        for (int64_t ahead = step + 2 * kBand; ahead < std::min(step + 3 * kBand, part.end); ++ahead) {
          for (int64_t lane = 0; lane < lanes; lane += 64 / sizeof(T))
            __builtin_prefetch(tensor + starts[lane] + ahead * inner, 0, /*locality=*/2);
        }
        for (int64_t lane = 0; lane < lanes; ++lane) {
          const int64_t strided = starts[lane] + step * inner;
          for (int64_t i = 0; i < kBand; ++i) move(strided + i * inner, lane * length + step + i);
        }
      }
      for (; step < part.end; ++step) {
        for (int64_t lane = 0; lane < lanes; ++lane) move(starts[lane] + step * inner, lane * length + step);
      }
    });
  }

  const int64_t* starts;
  int64_t lanes;
  int64_t length;
  int64_t inner;
};

template <typename T>
void SortStridedLanes(const Part& part, const RowSorter<T>& sorter, const T* x, int64_t length, int64_t inner,
                      Target<T> to) {
  CpuContext& cpu = part.cpu;
  const int64_t group_size = std::min(GroupSize(length, inner), part.end - part.begin);
  T* rows = cpu.Scratch<T>(group_size * length);
  const Target<T> sorted{cpu.Scratch<T>(group_size * length), cpu.Scratch<int64_t>(group_size * length)};
  int64_t starts[kMaxGroup];
  int64_t slab = part.begin / inner;
  int64_t column = part.begin % inner;
  for (int64_t first = part.begin; first < part.end; first += group_size) {
    const LaneGroup group{starts, std::min(group_size, part.end - first), length, inner};
    for (int64_t lane = 0; lane < group.lanes; ++lane) {
      starts[lane] = slab * length * inner + column;
      if (++column == inner) {
        column = 0;
        ++slab;
      }
    }
    group.ForEachElement(cpu, x, [=](int64_t strided, int64_t i) { rows[i] = x[strided]; });
    sorter.SortRows(cpu, rows, group.lanes, length, sorted);
    group.ForEachElement(cpu, to.values,
                         [=](int64_t strided, int64_t i) { to.values[strided] = sorted.values[i]; });
    group.ForEachElement(cpu, to.indices,
                         [=](int64_t strided, int64_t i) { to.indices[strided] = sorted.indices[i]; });
  }
}

}  // namespace

template <typename T>
void SortLanes(CpuContext& cpu, const T* x, int64_t outer, int64_t length, int64_t inner, bool descending,
               T* sorted, int64_t* indices) {
  if (outer == 0 || length == 0 || inner == 0) return;
  const RowSorter<T> sorter(descending);
  const Target<T> to{sorted, indices};
  const int64_t lanes = outer * inner;
  // A few long lanes that do not divide evenly stay in one part, where all threads work on each in turn.
  const bool share_each_lane =
      length >= cpu.threads() * kGrain && lanes < 4 * cpu.threads() && lanes % cpu.threads() != 0;
  const int64_t grain = share_each_lane ? lanes : (kGrain + length - 1) / length;
  cpu.ParallelFor(lanes, grain, [&](const Part& part) {
    if (inner == 1) {
      sorter.SortRows(part.cpu, x + part.begin * length, part.end - part.begin, length,
                      to + part.begin * length);
    } else {
      SortStridedLanes(part, sorter, x, length, inner, to);
    }
  });
}

template void SortLanes(CpuContext&, const float*, int64_t, int64_t, int64_t, bool, float*, int64_t*);
template void SortLanes(CpuContext&, const double*, int64_t, int64_t, int64_t, bool, double*, int64_t*);
template void SortLanes(CpuContext&, const int32_t*, int64_t, int64_t, int64_t, bool, int32_t*, int64_t*);
template void SortLanes(CpuContext&, const int64_t*, int64_t, int64_t, int64_t, bool, int64_t*, int64_t*);

}  // namespace scull::cpu
