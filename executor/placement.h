#pragma once

#include "framework/graph/graph.h"

namespace scull::internal {

// Which nodes of a plan for the GPU stay on the host although the GPU has a kernel.
class HostWork {
 public:
  explicit HostWork(const Graph& graph) : is_bookkeeping_(graph.value_count()) { Visit(graph.root()); }

  bool Includes(const Node& node) const;

 private:
  void Visit(const Region& region);
  bool IsBookkeeping(Value value) const;
  bool ComputesBookkeeping(const Node& node) const;

  std::vector<bool> is_bookkeeping_;
};

}  // namespace scull::internal
