#pragma once

#include <exception>

#include "executor/graph.h"
#include "executor/tuning.h"
#include "scull/plan.h"

// Rewrites that turn ops into private ones. The ops that this leaves unread are pruned afterwards.
namespace scull::internal {

void RunPasses(Graph& graph, const PlanOptions& options, const Tuning& tuning);

// For the sequence_convs that read it, a lookup fetches each distinct row once, and they share the work on
// it.
void ShareRepeatedRows(Graph& graph);

// A sequence_conv takes over the bias and the relu that follow it.
void FuseSequenceConv(Graph& graph);

// The lengths of a sequence_mask stay on the GPU. Only the largest comes to the host, if it sets the width.
void MeasureMasksOnDevice(Graph& graph);

// An optimizer that alone reads the gradient of a lookup's table takes the ids and their rows instead. If
// `only_if_lazy`, that is done only where the result depends on it.
void KeepTableGradientsSparse(Graph& graph, bool only_if_lazy);
// Throws Error for a lazy adam that the pass above has not given its rows.
void RefuseLazyUpdates(const Graph& graph);

// Thrown by a run, in place of Error, if the guard below finds something.
struct NotFinite : std::exception {};

// Checks the loss, which is the first fetch, and the gradients before the first optimizer runs.
void GuardUpdates(Graph& graph);

}  // namespace scull::internal
