#pragma once

#include <cmath>
#include <memory_resource>
#include <vector>

#include "scull/op_context.h"

// The boxes that the prior ops put around each cell, for their shape rules and their kernels.
namespace scull::internal {

// In pixels of the image. Its centre lies at (x, y) from the cell's.
struct Prior {
  double width;
  double height;
  double x = 0;
  double y = 0;
};

inline Prior Stretched(double side, double aspect_ratio) {
  return {side * std::sqrt(aspect_ratio), side / std::sqrt(aspect_ratio)};
}

// Those of prior_box.
inline std::pmr::vector<Prior> ListPriors(
    const OpContext& ctx, std::pmr::memory_resource* memory = std::pmr::new_delete_resource()) {
  std::pmr::vector<double> ratios({1}, memory);
  for (const double ratio : ctx.Floats("aspect_ratios")) {
    if (std::ranges::any_of(ratios, [=](double known) { return std::abs(known - ratio) < 1e-6; })) continue;
    ratios.push_back(ratio);
    if (ctx.Bool("flip")) ratios.push_back(1 / ratio);
  }
  const std::span<const double> least = ctx.Floats("min_sizes");
  const std::span<const double> most = ctx.Floats("max_sizes");
  SCULL_CHECK(most.empty() || most.size() == least.size(), "max_sizes has {} entries, but min_sizes has {}",
              most.size(), least.size());
  std::pmr::vector<Prior> priors(memory);
  for (size_t i = 0; i < least.size(); ++i) {
    for (const double ratio : ratios) priors.push_back(Stretched(least[i], ratio));
    if (most.empty()) continue;
    SCULL_CHECK(most[i] > least[i], "max_sizes must exceed min_sizes, but has {} for {}", most[i], least[i]);
    const int64_t behind = ctx.Bool("min_max_aspect_ratios_order") ? std::ssize(ratios) - 1 : 0;
    priors.insert(priors.end() - behind, Stretched(std::sqrt(least[i] * most[i]), 1));
  }
  return priors;
}

}  // namespace scull::internal
