#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "training/reduction.h"

namespace scull::internal {

// Puts a loss together from its values on parts of a batch.
struct RunningLoss {
  // Takes the values of reduction.FetchesFor(variable) on a part.
  void Add(const Tensor& value, const Tensor& weight);
  double Result() const;

  std::string variable;
  Reduction reduction;
  std::array<double, 2> sums{};  // Of the weighted values, and of the weights.
};

using AddExamples = std::function<void(std::span<const int64_t> examples, std::vector<RunningLoss>&)>;

// The first few examples, summed together and in two parts.
struct Trial {
  // It is not if a number's terms depend on the rest of the batch.
  bool IsConsistent() const;

  int64_t examples;
  std::vector<RunningLoss> together;
  std::vector<RunningLoss> in_parts;
};

// Empty if there is no telling: the model is random, or fails, as one for batches of a fixed size does.
std::optional<Trial> TryInParts(const std::vector<RunningLoss>& empty, int64_t examples,
                                const AddExamples& add);

}  // namespace scull::internal
