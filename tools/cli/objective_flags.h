#pragma once

#include <string>

#include "scull/evaluate.h"

// What the commands train and eval share.
namespace scull::cli {

// As --loss, or --attach with --to and --label, say.
Objective ChosenObjective();
EvaluateOptions ChosenEvaluation();

// Reads the files that a flag names: the feeds that the objective needs, and any other feeds that are there.
// Large arrays stay on disk. All ranks must call it.
TensorMap ReadData(const std::string& flag, const Program& program, const Objective& objective);

// Such as "accuracy 0.908, loss 0.3112".
std::string SpellScores(const Scores& scores);

}  // namespace scull::cli
