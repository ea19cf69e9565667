#pragma once

#include <exception>

#include "executor/graph.h"
#include "executor/tuning.h"
#include "scull/plan.h"

// Rewrites of a graph, mostly into private ops. Those that can be skipped return whether they changed who
// reads what, and the ops that they leave unread are then dropped.
namespace scull::internal {

void RunPasses(Graph& graph, const PlanOptions& options, const Tuning& tuning);

// An op whose inputs are all constant runs now, unless it is random or its result is much larger than they
// are.
bool FoldConstants(Graph& graph);

// What reads a plain copy reads the original. A dropout in test mode is a copy, or a scale.
bool DropCopies(Graph& graph);

// x * sigmoid(x) becomes a swish, x * hard_sigmoid(x) a hard swish, and x + x * gate becomes x * (gate + 1).
bool FuseActivations(Graph& graph);

// From each convolution with constant weights on, images are NHWC for as long as the ops allow it.
bool KeepChannelsLast(Graph& graph);

// Such convolutions, and products with a constant matrix, become ops that keep their weights only in packed
// form.
bool PackWeights(Graph& graph);

// Those take over the batch_norm, bias, residual and activation that follow them. So does a lone batch_norm.
bool FuseEpilogues(Graph& graph);

// Their 3x3 convolutions may use Winograd's method, which rounds a little worse.
bool AllowWinograd(Graph& graph);

// For the sequence_convs that read it, a lookup fetches each distinct row once, and they share the work on
// it.
bool ShareRepeatedRows(Graph& graph);

// A sequence_conv takes over the bias and the relu that follow it.
bool FuseSequenceConv(Graph& graph);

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
