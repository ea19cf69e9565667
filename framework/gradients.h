#pragma once

#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "framework/graph/export.h"
#include "framework/graph/graph.h"

namespace scull::internal {

inline constexpr std::string_view kGradSuffix = "@GRAD";
inline std::string GradName(std::string_view name) { return std::string(name).append(kGradSuffix); }

// Whether a gradient ends at a computed variable that has the flag stop_gradient.
enum class StopGradient : uint8_t { kIgnored, kHeeded };

// A backward pass over a graph: which values want a gradient, and the terms that each has received. Its nodes
// go to the end of the root, or of the loop or branch that is the gradient of one.
class Gradients {
 public:
  Gradients(Graph& graph, Exporter& names, StopGradient stop_gradient)
      : graph_(graph), names_(names), stop_gradient_(stop_gradient), region_(&graph.root()) {}

  Node& end() { return region_->yield(); }
  // Returns the region that took the nodes so far.
  Region& AddNodesTo(Region& region) { return *std::exchange(region_, &region); }

  void Want(Value value) { Of(value).is_wanted = true; }
  bool Wants(Value value) { return value && Of(value).is_wanted; }
  // What these nodes compute from a value that wants a gradient wants one too.
  void SpreadWants(const std::vector<Node*>& nodes);

  void AddTerm(Value value, Value term) { Of(value).terms.push_back(term); }
  bool HasGradient(Value value) { return value && !Of(value).terms.empty(); }
  std::vector<Value> TakeTerms(Value value) { return std::exchange(Of(value).terms, {}); }
  // The sum of the terms.
  Value Total(Value value);
  // For a tensor array, that is an empty one.
  Value ZerosLike(Value value);
  // Carries the gradients back through these nodes, from the last to the first.
  void Differentiate(const std::vector<Node*>& nodes);

  // Throws Error if that met ops without a gradient, and names all their types.
  void CheckNoneIsMissing() const;

  // For grad makers that know values by their names.
  const std::string& NameOf(Value value, std::string_view base = "@TEMPORARY");
  const std::string& NameGradientOf(Value value, Value gradient) {
    return NameOf(gradient, GradName(NameOf(value)));
  }
  Value Named(const std::string& name) const;

 private:
  struct State {
    bool is_wanted = false;
    std::vector<Value> terms;
  };

  State& Of(Value value);
  bool InputWantsGradient(const Node& node);
  void SpreadWantsThroughBody(const Node& node);
  void DifferentiateLowering(Node& node);
  void NoteMissing(const Node& node);

  Graph& graph_;
  Exporter& names_;
  const StopGradient stop_gradient_;
  Region* region_;
  std::vector<std::pair<std::string, Origin>> missing_;  // Each type, and where it was first met.
  std::deque<State> states_;                             // By the values' ids.
  std::unordered_map<std::string, Value> named_;
};

}  // namespace scull::internal
