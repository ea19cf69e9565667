#pragma once

#include <span>
#include <vector>

#include "framework/graph/graph.h"
#include "scull/program.h"

namespace scull::internal {

// A program that does arithmetic on float16 or bfloat16 runs in float32, with all the passes and kernels for
// that. A program that only moves such halves stays as it is.
class HalfPrecision {
 public:
  // Takes a graph as it was imported. Its half feeds, constants and dtype attributes become float32.
  explicit HalfPrecision(Graph& graph);

  // These two need the inferred types. Feeds and fetches get their halves back, and casts and fills round to
  // them. Where only a run tells the type of a fetch, its declared dtype counts.
  void AddCasts(std::span<const DType> declared_fetches);
  // For a survey, which shows the dtypes that the program means.
  void Redeclare(Block& block);

 private:
  DType HalfOf(Value value) const;
  DType FindHalfInput(const Node& node) const;
  void Mark(Value value, DType half);
  void Follow(Region& region);
  void Widen();
  void CastFeeds();
  void RoundResults();

  Graph& graph_;
  std::vector<DType> stated_;  // By id: the half dtype that a value's declaration, or its op, gives it.
  std::vector<DType> halves_;  // The same, also for what is computed from those. Otherwise kUnknown.
  bool is_widened_ = false;
};

}  // namespace scull::internal
