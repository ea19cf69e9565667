#include "framework/graph/rewriter.h"

#include <algorithm>

namespace scull::internal {

Rewriter::Rewriter(Node& source, Node& place)
    : Builder(source, place),
      before_first_(place.place == place.region->nodes.begin() ? nullptr : &*std::prev(place.place)) {}

Node& Rewriter::Repeat(const Arguments& inputs, const AttributeMap& attrs) {
  Arguments outputs;
  for (size_t slot = 0; slot < source_.outputs.size(); ++slot) {
    std::vector<Value> values;
    for (const Value output : source_.outputs[slot]) values.push_back(output ? NewValue() : Value());
    outputs.emplace_back(source_.info->outputs[slot].name, std::move(values));
  }
  return Add(type(), inputs, outputs, attrs, Inherits::kAll);
}

void Rewriter::Lower() {
  // Ops that are defined by each other would recurse without end.
  constexpr int kDeepest = 32;
  thread_local int depth = 0;
  SCULL_CHECK(depth < kDeepest, "the lowering of {} leads back to itself", type());
  ++depth;
  const std::unique_ptr<int, void (*)(int*)> ascend(&depth, [](int* count) { --*count; });
  source_.info->lower(*this);
  for (size_t slot = 0; slot < source_.outputs.size(); ++slot) {
    for (const Value output : source_.outputs[slot]) {
      SCULL_CHECK(!output || output->uses.empty() ||
                      std::ranges::count(results_, output, &std::pair<Value, Value>::first) > 0,
                  "output {} is read, but the op's lowering does not set it",
                  source_.info->outputs[slot].name);
    }
  }
}

std::vector<Node*> Rewriter::added() const {
  std::vector<Node*> nodes;
  auto node = before_first_ == nullptr ? place_.region->nodes.begin() : std::next(before_first_->place);
  for (; node != place_.place; ++node) {
    if (!node->is_removed) nodes.push_back(&*node);
  }
  return nodes;
}

void Rewriter::Commit() {
  for (const auto& [output, value] : std::exchange(results_, {})) graph().Replace(output, value);
}

void Rewriter::Discard() {
  const std::vector<Node*> nodes = added();
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) graph().Remove(**node);
  for (const Node* node : nodes) place_.region->nodes.erase(node->place);
  results_.clear();
}

}  // namespace scull::internal
