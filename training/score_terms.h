#pragma once

#include <optional>
#include <string>

#include "scull/objective.h"
#include "scull/program.h"

namespace scull::internal {

// Words for the criteria. Each appends ops to the program, and returns the name of the result.
class ScoreTerms {
 public:
  using Name = std::string;

  ScoreTerms(Program& program, const Objective& objective, const TensorMap& data);

  const Tensor& label() const { return *label_; }
  // Declares the label's feed. It has the shape `expected`, or lacks a last axis of size 1.
  Name FeedLabel(const TensorType& expected) const;

  Name Apply(const std::string& type, const Name& x, AttributeMap attrs = {}) const;
  Name Combine(const std::string& type, const Name& x, const Name& y) const;
  Name Cast(const Name& x, DType dtype) const;
  Name Reshape(const Name& x, const std::vector<int64_t>& shape) const;
  Name Sum(const Name& x) const { return Apply("reduce_sum", x, {{"reduce_all", true}}); }
  // 1 where x is this number, or with "not_equal" where it is not, and elsewhere 0.
  Name Mark(const std::string& comparison, const Name& x, int64_t number, DType dtype) const;
  // Of two sums. It is 0 if nothing counts.
  Name Ratio(const Name& sum, const Name& count, DType dtype) const;
  // The mean of the terms, one for each label, but for those of ignored labels.
  Name MeanOverLabels(const Name& terms, const Name& label, DType dtype) const;

  // For the attribute ignore_index.
  int64_t ignored() const { return objective_.ignore.value_or(INT32_MIN); }

 private:
  Program& program_;
  const Objective& objective_;
  const Tensor* label_;
};

}  // namespace scull::internal
