#include "kernels/cuda/strided_copy.h"

#include "kernels/cuda/transpose.h"
#include "kernels/cuda/units.h"

namespace scull::cuda {
namespace {

// The axes of both views, innermost first and with strides in bytes. Those that continue one another are
// joined.
struct Loops {
  struct Loop {
    Divisor count;
    int64_t from;
    int64_t to;
  };

  Loops(const StridedView& source, const StridedView& target, int64_t size) : all{{Divisor(size), 1, 1}} {
    for (int own = source.rank() - 1, other = target.rank() - 1; own >= 0; --own) {
      bytes *= source[own].size;
      if (source[own].size <= 1) continue;
      while (target[other].size <= 1) --other;
      const Loop next{Divisor(source[own].size), source[own].stride * size, target[other--].stride * size};
      Loop& last = all[rank - 1];
      if (next.from == last.from * last.count.value() && next.to == last.to * last.count.value()) {
        last.count = Divisor(last.count.value() * next.count.value());
      } else {
        all[rank++] = next;
      }
    }
    bytes *= size;
  }

  // Whether these are dense matrices of single elements, which change their rows and columns.
  bool IsTransposition(int64_t size) const {
    if (rank < 3 || rank > 4 || all[0].count.value() != size) return false;
    const int64_t matrix = size * all[1].count.value() * all[2].count.value();
    return all[1].to == size && all[2].from == size && all[1].from == size * all[2].count.value() &&
           all[2].to == size * all[1].count.value() &&
           (rank == 3 || (all[3].from == matrix && all[3].to == matrix));
  }

  Loop all[StridedView::kMaxRank + 1];
  int rank = 1;
  int64_t bytes = 1;
};

template <typename Unit>
struct Moved {
  Unit unit;
  int64_t place;
};

template <typename Unit>
void CopyUnits(Stream& stream, const std::byte* from, Loops loops, std::byte* to) {
  constexpr auto kUnit = static_cast<int64_t>(sizeof(Unit));
  loops.all[0] = {Divisor(loops.all[0].count.value() / kUnit), kUnit, kUnit};
  const auto load = [=] __device__(int64_t i) {
    int64_t source = 0;
    int64_t target = 0;
    for (int axis = 0; axis < loops.rank; ++axis) {
      const int64_t rest = i / loops.all[axis].count;
      const int64_t index = i - rest * loops.all[axis].count.value();
      source += index * loops.all[axis].from;
      target += index * loops.all[axis].to;
      i = rest;
    }
    return Moved<Unit>{*reinterpret_cast<const Unit*>(from + source), target};
  };
  LoadAndStore(stream, loops.bytes / kUnit, load, [=] __device__(int64_t /*i*/, Moved<Unit> moved) {
    *reinterpret_cast<Unit*>(to + moved.place) = moved.unit;
  });
}

}  // namespace

void CopyStrided(Stream& stream, const void* from, const StridedView& source, void* to,
                 const StridedView& target, int64_t size) {
  const Loops loops(source, target, size);
  if (loops.bytes == 0) return;
  const std::byte* first = static_cast<const std::byte*>(from) + source.offset() * size;
  std::byte* place = static_cast<std::byte*>(to) + target.offset() * size;
  if (size == sizeof(int32_t) && loops.IsTransposition(size)) {
    return Transpose(stream, reinterpret_cast<const int32_t*>(first),
                     loops.rank == 3 ? 1 : loops.all[3].count.value(), loops.all[1].count.value(),
                     loops.all[2].count.value(), reinterpret_cast<int32_t*>(place));
  }
  uint64_t bits = AddressOf(first) | AddressOf(place) | loops.all[0].count.value();
  for (int axis = 1; axis < loops.rank; ++axis) bits |= loops.all[axis].from | loops.all[axis].to;
  WithWidestUnit(bits, [&]<typename Unit>(Unit) { CopyUnits<Unit>(stream, first, loops, place); });
}

}  // namespace scull::cuda
