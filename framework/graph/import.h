#pragma once

#include <functional>
#include <span>

#include "framework/graph/graph.h"
#include "scull/program.h"

namespace scull::internal {

struct ImportOptions {
  TensorMap* parameters = nullptr;  // Those that the program reads, and is not fed, move into the graph.
  // For a survey. Such an op of the first block is not checked, and its outputs have their declared types.
  std::function<bool(size_t position)> is_opaque{};
};

// Fills an empty graph with the ops at these positions of the first block, and with their blocks. The root's
// parameters are the program's feeds, and its results the fetches. Only values that no op computes have their
// types yet.
void Import(const Program& program, std::span<const size_t> positions, Graph& graph,
            const ImportOptions& options = {});

bool IsOpaque(const Node& node);

}  // namespace scull::internal
