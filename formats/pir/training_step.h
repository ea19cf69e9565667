#pragma once

#include <unordered_map>
#include <unordered_set>

#include "formats/pir/graph.h"

namespace scull::internal::pir {

// The backward pass of a program that has optimizer ops. Its ops need no translation, as scull derives the
// same gradients from the forward ones. What clips or decays them afterwards is not a part of it.
struct TrainingStep {
  const Operation* seed = nullptr;  // It gives the loss the gradient 1.
  std::unordered_set<const Operation*> backward;
  std::unordered_map<ValueId, ValueId> gradients;  // From a gradient to its parameter, or to the loss.
};

// Empty for any other program, and for one whose gradients do not all come from one loss.
TrainingStep FindTrainingStep(const Region& region);

}  // namespace scull::internal::pir
