#pragma once

#include <cmath>

#include "kernels/fractions.h"
#include "kernels/shared.h"

// How tokens are drawn by their weights, on any device.
namespace scull {

inline constexpr char kBadProbability[] =
    "a probability must be finite and not negative, but number {} of row {} is {}";
inline constexpr char kTooFewWeights[] =
    "row {} of X has {} positive weights, which is too few for {} samples";

// Each token waits for an exponential time, whose rate is its weight. Taking the earliest first draws them
// without replacement.
SCULL_SHARED inline double Earliness(double weight, double fraction) {
  return std::log(weight) - std::log(-std::log(fraction));
}

// A ranking has size() tokens, the likeliest first, and tells their WeightAt(rank).
struct Nucleus {
  template <typename Ranking>
  SCULL_SHARED int64_t DrawRank(Ranking& ranking, double fraction) const {
    if (is_truncated) {
      int64_t rank = Reach(ranking, fraction * p);
      while (rank > 0 && ranking.WeightAt(rank) < threshold) --rank;
      return rank;
    }
    const int64_t last = Reach(ranking, p);
    double mass = 0;
    for (int64_t rank = 0; rank <= last && ranking.WeightAt(rank) >= threshold; ++rank)
      mass += ranking.WeightAt(rank);
    return Reach(ranking, fraction * mass);
  }

  // The rank at which the weights have added up to `mass`, or else the last that has any.
  template <typename Ranking>
  SCULL_SHARED static int64_t Reach(Ranking& ranking, double mass) {
    int64_t rank = 0;
    for (double sum = ranking.WeightAt(0);
         sum < mass && rank + 1 < ranking.size() && ranking.WeightAt(rank + 1) > 0;)
      sum += ranking.WeightAt(++rank);
    return rank;
  }

  double p;
  double threshold;
  bool is_truncated;
};

}  // namespace scull
