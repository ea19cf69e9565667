#pragma once

#include <map>
#include <string>

#include "scull/objective.h"
#include "scull/program.h"

namespace scull::internal {

// From "loss", and the names of the criterion's other scores, to their variables.
using ScoreVariables = std::map<std::string, std::string>;

// Adds the criterion's ops, if there is one, and its feed, with the rank that the label has in `data`. The
// model may be run on the first example, to see what its output holds.
ScoreVariables AttachLoss(Model& model, const Objective& objective, const TensorMap& data);

// The variable that the criterion is attached to.
std::string FindScoredOutput(const Program& program, const Objective& objective);

}  // namespace scull::internal
