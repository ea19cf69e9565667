#pragma once

#include <cmath>
#include <numbers>

#include "kernels/fractions.h"
#include "kernels/shared.h"

// Exact draws from distributions, which need no tables and no state but their fractions.
namespace scull::samplers {

// Counts up to this are drawn one by one.
inline constexpr int kFewEvents = 24;

// With a scale of 1, by Marsaglia and Tsang's method.
SCULL_SHARED inline double Gamma(Fractions& fractions, double shape) {
  const double shrinking = shape < 1 ? std::pow(fractions.Next(), 1 / shape) : 1;
  const double centre = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  while (true) {
    const double radius = std::sqrt(-2 * std::log(fractions.Next()));
    const double normal = radius * std::cos(2 * std::numbers::pi * fractions.Next());
    const double step = normal / std::sqrt(9 * centre);
    const double growth = step * (3 + step * (3 + step));  // (1 + step)^3 - 1, with all its digits.
    const double fraction = fractions.Next();
    if (growth > -1 && (fraction < 1 - 0.0331 * normal * normal * normal * normal ||
                        std::log(fraction) < normal * normal / 2 + centre * (std::log1p(growth) - growth)))
      return shrinking * centre * (1 + growth);
  }
}

// How many of `trials` fractions lie below the probability. Their median has a beta distribution, and
// settles the half on one side of it.
SCULL_SHARED inline int64_t Binomial(Fractions& fractions, int64_t trials, double probability) {
  int64_t successes = 0;
  while (trials > kFewEvents) {
    const int64_t rank = trials / 2 + 1;
    const double below = Gamma(fractions, static_cast<double>(rank));
    const double median = below / (below + Gamma(fractions, static_cast<double>(trials + 1 - rank)));
    if (median < probability) {
      successes += rank;
      trials -= rank;
      probability = (probability - median) / (1 - median);
    } else {
      trials = rank - 1;
      probability /= median;
    }
  }
  for (; trials > 0; --trials) successes += fractions.Next() < probability ? 1 : 0;
  return successes;
}

// How many events arrive within `time`. The wait for many of them has a gamma distribution.
SCULL_SHARED inline int64_t Poisson(Fractions& fractions, double time) {
  int64_t events = 0;
  while (time > kFewEvents) {
    const auto many = static_cast<int64_t>(time * 7 / 8);
    const double wait = Gamma(fractions, static_cast<double>(many));
    if (wait >= time) return events + Binomial(fractions, many - 1, time / wait);
    events += many;
    time -= wait;
  }
  const double limit = std::exp(-time);
  double product = fractions.Next();
  for (; product > limit; ++events) product *= fractions.Next();
  return events;
}

}  // namespace scull::samplers
