#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

namespace scull::internal {

class Graph;

inline constexpr std::string_view kAllPasses = "all";
// Not a rewrite of the graph, but it can be skipped like one. Each step then has its types inferred just
// before it runs, and results that are no views, overwrite no input and lie in no arena.
inline constexpr std::string_view kShareMemory = "share_memory";

// What the trainer and the command can ask of a plan, beside PlanOptions.
struct Tuning {
  // For training: parameters, in the order that CompiledPlan::states then has. The first fetch is the loss.
  std::vector<std::string> states{};
  std::vector<std::string> skipped_passes{};
  // Gets the graph before the first pass, under the name "program", and after each.
  std::function<void(std::string_view pass, const Graph& graph)> on_pass{};
  bool feed_sizes_hold = false;              // The sizes that the feeds declare are certain, as for one call.
  std::function<void(Graph&)> first_pass{};  // The caller's own, such as one that inserts collectives.

  bool Skips(std::string_view pass) const {
    return std::ranges::count(skipped_passes, pass) + std::ranges::count(skipped_passes, kAllPasses) > 0;
  }
};

// The names of those that can be skipped, in running order.
std::vector<std::string_view> ListPasses();

}  // namespace scull::internal
