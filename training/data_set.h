#pragma once

#include <span>
#include <string>
#include <vector>

#include "executor/compiled_plan.h"

namespace scull::internal {

// Divides the examples at random: into the rest, and that share of them. Neither is copied.
std::pair<TensorMap, TensorMap> HoldOut(const TensorMap& data, double share, uint64_t seed);

// The examples for a plan's feeds. A tensor of rank 0 is the same in every batch.
class DataSet {
 public:
  // It takes the first `feed_count` feeds. Throws Error unless they hold equally many examples, and some.
  DataSet(const CompiledPlan& plan, size_t feed_count, const TensorMap& data,
          const WarningHandler& on_warning);

  int64_t size() const { return size_; }
  // Its rows in the tensors that have a LoD, but at least 1.
  int64_t CountTokens(int64_t example) const;
  std::vector<Tensor> Gather(std::span<const int64_t> examples) const;
  // A rank's run of the examples. The runs have about equally many tokens, and none is empty unless there are
  // more ranks than examples. It is then the last ranks that get nothing.
  std::span<const int64_t> ShareOf(std::span<const int64_t> examples, int rank, int ranks) const;

 private:
  std::vector<Tensor> tensors_;
  int64_t size_ = 0;
};

}  // namespace scull::internal
