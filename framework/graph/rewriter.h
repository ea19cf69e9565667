#pragma once

#include <utility>
#include <vector>

#include "framework/graph/graph.h"

namespace scull::internal {

// The Builder that lowerings and passes get, with what only the library needs.
class Rewriter : public Builder {
 public:
  // New nodes go before `place`, or else before the source.
  explicit Rewriter(Node& source) : Rewriter(source, source) {}
  Rewriter(Node& source, Node& place);

  Graph& graph() const { return *source_.region->graph; }
  Node& node() const { return source_; }
  bool Is(std::string_view type) const { return source_.Is(type); }
  // For messages about the nodes that are added from now on, which by default name the source's op.
  void Blame(const Origin& origin) { origin_ = &origin; }
  // For passes. A fault is then found when the plan is made, which tells it in the user's own terms.
  void PostponeErrors() { postpones_errors_ = true; }

  // The source's op again, with these changes. Each output has a new value, and none is set.
  Node& Repeat(const Arguments& inputs = {}, const AttributeMap& attrs = {});
  // Calls the source's lowering. Throws Error if that leaves an output unset which is read.
  void Lower();

  // Each output that was set, and its value.
  const std::vector<std::pair<Value, Value>>& results() const { return results_; }
  std::vector<Node*> added() const;
  // Makes the readers of those outputs read their values.
  void Commit();
  // Takes the added nodes out again.
  void Discard();

 private:
  const Node* before_first_;  // Null if the added nodes begin their region.
};

}  // namespace scull::internal
