#pragma once

#include "kernels/axis_split.h"
#include "kernels/cuda/team.h"

namespace scull::cuda {

template <typename T>
struct Load {
  __device__ T operator()(int64_t element) const { return elements[element]; }

  const T* elements;
};

// A team reduces each stretch of a row.
template <typename Combine, typename T, typename Term>
void ReduceRows(Stream& stream, int64_t rows, int64_t length, const Term& term, T* results) {
  constexpr int64_t kStretch = 8192;
  constexpr int64_t kTermsPerThread = 32;
  const Divisor stretches(DivideRoundingUp(length, kStretch));
  T* partial = stretches.value() == 1 ? results : stream.Scratch<T>(rows * stretches.value());
  const auto reduce = [=] __device__(const Team& team, int64_t i) {
    const int64_t done = i % stretches * kStretch;
    const int64_t begin = i / stretches * length + done;
    const T result = team.Reduce<Combine>(std::min(length - done, int64_t{kStretch}),
                                          [&](int64_t at) { return term(begin + at); });
    team.Once([&] { partial[i] = result; });
  };
  // Eight neighbours read whole sectors of memory.
  const int64_t threads =
      std::max(std::min(length, kStretch) / kTermsPerThread, std::min<int64_t>(length / 4, 8));
  ForEachTeam(stream, rows * stretches.value(), threads, reduce);
  if (partial != results) ReduceRows<Combine>(stream, rows, stretches.value(), Load<T>{partial}, results);
}

// A thread takes every n-th term of a lane, so that neighbours read neighbouring elements.
template <typename Combine, typename T, typename Term>
void ReduceColumns(Stream& stream, const AxisSplit& split, const Term& term, T* results) {
  constexpr int64_t kTermsPerThread = 32;
  const int64_t shares = std::max<int64_t>(DivideRoundingUp(split.length, kTermsPerThread), 1);
  const Divisor step(shares * split.inner);
  const int64_t block = split.length * split.inner;
  T* partial = shares == 1 ? results : stream.Scratch<T>(split.lanes() * shares);
  ForEach(stream, split.lanes() * shares, [=] __device__(int64_t i) {
    const int64_t begin = i / step * block;
    partial[i] = Fold<Combine>(begin + i % step, begin + block, step.value(), term);
  });
  if (shares > 1)
    ReduceColumns<Combine>(stream, {split.outer, shares, split.inner}, Load<T>{partial}, results);
}

// Reduces term(element) of [outer, length, inner] to [outer, inner]. The order depends on the sizes alone, so
// results repeat.
template <typename Combine, typename T, typename Term>
void Reduce(Stream& stream, const AxisSplit& split, const Term& term, T* results) {
  if (split.inner == 1) return ReduceRows<Combine>(stream, split.outer, split.length, term, results);
  ReduceColumns<Combine>(stream, split, term, results);
}

// For a kernel that gives each lane to a team, and reads it more than once.
inline int64_t ThreadsForLane(const AxisSplit& split) {
  constexpr int64_t kElementsPerThread = 16;
  constexpr int64_t kLanesThatFillTheGpu = 16384;
  const bool neighbours_are_lanes = split.inner >= 8 && split.lanes() >= kLanesThatFillTheGpu;
  return neighbours_are_lanes ? 1 : DivideRoundingUp(split.length, kElementsPerThread);
}

// Reduces term(element) of the shape `from` to `to`, which has its rank, with 1 on the axes to reduce.
template <typename Combine, typename T, typename Term>
void ReduceToShape(Stream& stream, const Term& term, Shape from, const Shape& to, T* results) {
  if (from.Count() == 0) return Reduce<Combine>(stream, {to.Count(), 0, 1}, term, results);
  const auto reduce = [&](const auto& terms) {
    const AxisSplit split = TakeLongestRun(from, to);
    T* target = from == to ? results : stream.Scratch<T>(split.lanes());
    Reduce<Combine>(stream, split, terms, target);
    return Load<T>{target};
  };
  for (Load<T> partial = reduce(term); from != to;) partial = reduce(partial);
}

// The reverse of broadcasting. `to` has the rank of `from`, with 1 on the axes to sum over.
template <typename T>
void SumToShape(Stream& stream, const T* terms, const Shape& from, const Shape& to, T* sums);

}  // namespace scull::cuda
