#include "kernels/cuda/picked_rows.h"

#include "kernels/combination.h"
#include "kernels/cuda/casting.h"
#include "kernels/cuda/fold.h"
#include "kernels/cuda/sequences.h"
#include "kernels/cuda/sort/sort_rows.h"
#include "kernels/cuda/units.h"

namespace scull::cuda {
namespace {

// Sorting brings the picks of one row together, in a run that keeps their order. So sums repeat, as those of
// atomics would not.
struct Runs {
  __device__ bool Begins(int64_t at) const { return at == 0 || rows[at - 1] != rows[at]; }
  __device__ int64_t End(int64_t at, int64_t limit) const {
    if (at + 1 == limit || Begins(at + 1)) return at + 1;
    return at + 1 + FindLastStart(limit - at, rows[at], [&](int64_t i) { return rows[at + i]; });
  }

  Integers rows;
  const int64_t* picks;
  int64_t count;
};

template <typename Key>
Runs SortKeys(Stream& stream, const Key* keys, int64_t count) {
  const Rows<Key> sorted = SortIntoScratch<Key>(stream, {keys, 1, count});
  return {Integers(OnDevice(DTypeOf<Key>(), {count}, sorted.out)), sorted.indices, count};
}

Runs SortPicks(Stream& stream, const int64_t* rows, int64_t count, int64_t length) {
  constexpr int64_t kWorthALaunch = 1 << 12;  // Narrow keys sort twice as fast.
  if (count <= kWorthALaunch || length > kMaxKey<int32_t>) return SortKeys(stream, rows, count);
  auto* keys = stream.Scratch<int32_t>(count);
  Tabulate(stream, count, keys, [=] __device__(int64_t i) { return static_cast<int32_t>(rows[i]); });
  return SortKeys<int32_t>(stream, keys, count);
}

// Where a lane's element lies in a row of the whole, and among the picked.
class Lanes {
 public:
  Lanes(const AxisSplit& whole, int64_t picks) : length_(whole.length), picks_(picks), inner_(whole.inner) {}

  constexpr int64_t InWhole(int64_t row, int64_t lane) const {
    return (lane / inner_ * length_ + row) * inner_.value() + lane % inner_;
  }
  constexpr int64_t InPicked(int64_t pick, int64_t lane) const {
    return (lane / inner_ * picks_ + pick) * inner_.value() + lane % inner_;
  }

 private:
  int64_t length_;
  int64_t picks_;
  Divisor inner_;
};

// Adds term(pick, lane) to *sum_of(row, lane). A common word's run is too long for one thread, so the picks
// are cut into stretches: a first kernel sums the part of a run that each stretch begins with, and in a
// second the run's first pick adds those up.
template <typename T, typename Term, typename SumOf>
void AddRuns(Stream& stream, const Runs runs, int64_t lanes, const Term& term, const SumOf& sum_of) {
  constexpr int64_t kStretch = 128;
  const Divisor by_lanes(lanes);
  const auto add = [=] __device__(int64_t begin, int64_t end, int64_t lane) {
    return Fold<Sum<T>>(begin, end, 1, [&](int64_t at) { return term(runs.picks[at], lane); });
  };
  const int64_t later_stretches = (runs.count - 1) / kStretch;
  T* heads = stream.Scratch<T>(later_stretches * lanes);
  ForEach(stream, later_stretches * lanes, [=] __device__(int64_t i) {
    const int64_t begin = (i / by_lanes + 1) * kStretch;
    if (!runs.Begins(begin) && runs.rows[begin] >= 0)
      heads[i] = add(begin, runs.End(begin, std::min(begin + kStretch, runs.count)), i % by_lanes);
  });
  ForEach(stream, runs.count * lanes, [=] __device__(int64_t i) {
    const int64_t begin = i / by_lanes;
    if (runs.rows[begin] < 0 || !runs.Begins(begin)) return;
    const int64_t lane = i % by_lanes;
    const int64_t end = runs.End(begin, runs.count);
    const auto head_of = [&](int64_t stretch) { return heads[stretch * lanes + lane]; };
    const T sum = Sum<T>::Of(add(begin, std::min(end, (begin / kStretch + 1) * kStretch), lane),
                             Fold<Sum<T>>(begin / kStretch, (end - 1) / kStretch, 1, head_of));
    T& total = *sum_of(runs.rows[begin], lane);
    total = Sum<T>::Of(total, sum);
  });
}

template <typename T>
void CombineRuns(Stream& stream, const T* from, const PickedRows& picks, T* to, Combination combination,
                 bool includes_own) {
  const Runs runs = SortPicks(stream, picks.rows, picks.count, picks.whole.length);
  const Lanes lanes(picks.whole, picks.count);
  const auto term = [=] __device__(int64_t pick, int64_t lane) { return from[lanes.InPicked(pick, lane)]; };
  const auto total_of = [=] __device__(int64_t row, int64_t lane) { return to + lanes.InWhole(row, lane); };
  if (combination == Combination::kSum && includes_own)
    return AddRuns<T>(stream, runs, picks.whole.lanes(), term, total_of);

  const Divisor by_lanes(picks.whole.lanes());
  const bool floors = combination == Combination::kFlooredMean;
  ForEach(stream, picks.count * picks.whole.lanes(), [=] __device__(int64_t i) {
    const int64_t begin = i / by_lanes;
    if (runs.rows[begin] < 0 || !runs.Begins(begin)) return;
    const int64_t lane = i % by_lanes;
    const int64_t end = runs.End(begin, runs.count);
    T* target = total_of(runs.rows[begin], lane);
    T total =
        Combined(includes_own ? combination : Combination::kLast, *target, term(runs.picks[begin], lane));
    for (int64_t at = begin + 1; at < end; ++at)
      total = Combined(combination, total, term(runs.picks[at], lane));
    const auto count = static_cast<T>(end - begin + (includes_own ? 1 : 0));
    *target = floors || combination == Combination::kMean ? MeanOf(total, count, floors) : total;
  });
}

enum class Way : uint8_t { kTake, kPut, kClear };

template <typename Unit>
void MoveUnits(Stream& stream, Way way, Unit* whole, const PickedRows picks, Unit* picked) {
  const Divisor inner(picks.whole.inner);
  const Divisor count(picks.count);
  ForEach(stream, picks.whole.lanes() * picks.count, [=] __device__(int64_t i) {
    const int64_t row = picks.rows[i / inner % count];
    const int64_t at = (i / inner / count * picks.whole.length + row) * inner.value() + i % inner;
    if (way == Way::kTake) picked[i] = row < 0 ? Unit{} : whole[at];
    if (way != Way::kTake && row >= 0) whole[at] = way == Way::kPut ? picked[i] : Unit{};
  });
}

void MoveRows(Stream& stream, Way way, const Tensor& whole, PickedRows picks, std::byte* picked) {
  const int64_t row_bytes = picks.whole.inner * static_cast<int64_t>(SizeOf(whole.dtype()));
  WithWidestUnit(row_bytes | AddressOf(whole.bytes()) | AddressOf(picked), [&]<typename Unit>(Unit) {
    picks.whole.inner = row_bytes / static_cast<int64_t>(sizeof(Unit));
    MoveUnits(stream, way, reinterpret_cast<Unit*>(Elements<std::byte>(whole)), picks,
              reinterpret_cast<Unit*>(picked));
  });
}

template <typename T>
void SpreadReadings(Stream& stream, const Readings<T>& readings, const T* from, T* to) {
  if (readings.count() == 0) return;
  const T* weights = readings.weights;
  const int64_t channels = readings.sampled.length;
  const Divisor corners(readings.corners);
  const Divisor samples(readings.sampled.inner);
  const Divisor pixels(readings.pixels);
  AddRuns<T>(
      stream, SortPicks(stream, readings.rows, readings.count(), readings.sampled.outer * readings.pixels),
      channels,
      [=] __device__(int64_t pick, int64_t channel) {
        const int64_t sample = pick / corners;
        return from[(sample / samples * channels + channel) * samples.value() + sample % samples] *
               weights[pick];
      },
      [=] __device__(int64_t row, int64_t channel) {
        return to + (row / pixels * channels + channel) * pixels.value() + row % pixels;
      });
}

}  // namespace

void TakeRows(Stream& stream, const Tensor& from, const PickedRows& picks, const Tensor& to) {
  MoveRows(stream, Way::kTake, from, picks, Elements<std::byte>(to));
}

void PutDistinctRows(Stream& stream, const Tensor& from, const PickedRows& picks, const Tensor& to) {
  MoveRows(stream, Way::kPut, to, picks, Elements<std::byte>(from));
}

void ClearRows(Stream& stream, const PickedRows& picks, const Tensor& to) {
  MoveRows(stream, Way::kClear, to, picks, nullptr);
}

PickedRows KeepLastPicks(Stream& stream, const PickedRows& picks) {
  if (picks.count <= 1) return picks;
  const Runs runs = SortPicks(stream, picks.rows, picks.count, picks.whole.length);
  auto* rows = stream.Scratch<int64_t>(picks.count);
  ForEach(stream, picks.count, [=] __device__(int64_t at) {
    rows[runs.picks[at]] = at + 1 == runs.count || runs.Begins(at + 1) ? runs.rows[at] : -1;
  });
  return {picks.whole, rows, picks.count};
}

void PutRows(Stream& stream, const Tensor& from, const PickedRows& picks, const Tensor& to,
             Combination combination, bool includes_own) {
  if (picks.count == 0 || picks.whole.lanes() == 0) return;
  if (combination == Combination::kLast)
    return PutDistinctRows(stream, from, KeepLastPicks(stream, picks), to);
  WithCombinedType(to.dtype(), [&]<typename T>(T) {
    T* totals = const_cast<T*>(ElementsAs<T>(stream, to));
    CombineRuns(stream, ElementsAs<T>(stream, from), picks, totals, combination, includes_own);
    if (to.dtype() != DTypeOf<T>()) CastInto(stream, totals, to);
  });
}

template <typename T>
void Readings<T>::Spread(Stream& stream, const T* from, T* to) const {
  SpreadReadings(stream, *this, from, to);
}

template struct Readings<float>;
template struct Readings<double>;

}  // namespace scull::cuda
