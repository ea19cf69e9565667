#pragma once

#include "executor/graph.h"

// Rewrites that turn ops into private ones. The ops that this leaves unread are pruned afterwards.
namespace scull::internal {

// A lookup that only sequence_convs read fetches each distinct row once, and they share the work on it.
void ShareRepeatedRows(Graph& graph);

// A sequence_conv takes over the bias and the relu that follow it.
void FuseEpilogues(Graph& graph);

// The lengths of a sequence_mask stay on the GPU. Only the largest comes to the host, if it sets the width.
void MeasureMasksOnDevice(Graph& graph);

}  // namespace scull::internal
