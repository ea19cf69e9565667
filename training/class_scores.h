#pragma once

#include <optional>
#include <string>

#include "scull/program.h"

namespace scull::internal {

// What a cross entropy is computed from.
struct ClassScores {
  std::string name;
  bool are_logits;  // Or else probabilities.
};

// Tells them apart by the ops that lead to the output and, where those leave it open, by its values on the
// first example. Throws Error if it holds neither along that axis.
ClassScores FindClassScores(const Model& model, const std::string& output, const Shape& shape, int axis,
                            const TensorMap& data);

// That of the softmax which gives the output, or else the one that the label lacks. In doubt it is the last.
int FindClassAxis(const Program& program, const std::string& output, const Shape& shape, const Shape& label);

// Empty if the model fails, which its real runs will explain.
std::optional<Tensor> RunFirstExamples(Model model, const std::string& output, const TensorMap& data);

}  // namespace scull::internal
