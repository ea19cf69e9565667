#pragma once

#include <string>

#include "distributed/insert_collectives.h"
#include "training/diagnosis.h"
#include "training/reduction.h"
#include "training/training_program.h"

// What a training program needs before ranks can share its batches.
namespace scull::internal {

// Throws Error unless the loss is a mean or a sum.
Reduction FindLossReduction(const TrainingProgram& program);

SharedStep DescribeSharedStep(const TrainingProgram& program, const Reduction& reduction, int rank);

// Tries on the first few examples that the loss of a batch follows from those of its parts. Throws Error if
// not, as when each example is compared with the others.
void CheckLossDivides(const TrainingProgram& program, const Reduction& reduction, int64_t examples,
                      const BatchFeeds& feeds_of);

}  // namespace scull::internal
