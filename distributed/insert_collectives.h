#pragma once

#include <string>
#include <vector>

#include "distributed/exchange.h"
#include "framework/graph/graph.h"
#include "scull/program.h"

namespace scull::internal {

struct SharedStep {
  int rank;
  std::vector<std::string> states;        // As in Tuning.
  std::vector<std::string> trained;       // The first value of PARAMETER@GRAD is the gradient of each.
  std::vector<std::string> data_feeds{};  // Those that differ between ranks.
  SlotMap weight{};                       // The inputs Terms or Count of private_weigh_share, or neither.
  std::string divisor{};  // A sum over the batch that the loss is divided by, if there is one.
};

// Makes a training step on a share of the batch into one that updates as the whole batch would. The gradients
// are exchanged as the backward pass leaves them, before any clipping or decay, and the first fetch becomes
// the whole batch's loss. Other states that follow the data, such as batch_norm's mean, take rank 0's values.
// Throws Error if an update would still differ between the ranks.
void InsertCollectives(Graph& graph, const SharedStep& step, Exchange& exchange);

}  // namespace scull::internal
