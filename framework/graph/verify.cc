#include "framework/blocks.h"
#include "framework/checked_op.h"
#include "framework/graph/graph.h"
#include "framework/messages.h"

namespace scull::internal {
namespace {

class Verifier {
 public:
  explicit Verifier(const Graph& graph) : sight_(graph.value_count()), reads_(graph.value_count()) {}

  void Check(const Region& region) {
    std::vector<Value> defined = region.parameters;
    for (const Value parameter : region.parameters) Define(parameter, nullptr);
    for (const Node& node : region.nodes) {
      Concerning(node.origin.name.empty() ? node.type() : ToString(node.origin),
                 [&] { Check(node, region); });
      std::ranges::copy_if(node.outputs.all(), std::back_inserter(defined),
                           [](Value value) { return !!value; });
    }
    for (const Value value : defined) {
      SCULL_CHECK(value->uses.size() == reads_[value->id], "'{}' lists {} uses, but has {}",
                  UniqueName(value), value->uses.size(), reads_[value->id]);
      sight_[value->id] = Sight::kGone;
    }
  }

 private:
  enum class Sight : uint8_t { kNotYet, kVisible, kGone };

  void Define(Value value, const Node* producer) {
    SCULL_CHECK(sight_[value->id] == Sight::kNotYet, "'{}' is defined twice", UniqueName(value));
    SCULL_CHECK(value->producer == producer, "'{}' names another producer", UniqueName(value));
    sight_[value->id] = Sight::kVisible;
  }

  void Check(const Node& node, const Region& region) {
    const OpInfo& info = *node.info;
    SCULL_CHECK(!node.is_removed && node.region == &region && &*node.place == &node, "it is not linked here");
    SCULL_CHECK(node.inputs.size() == info.inputs.size() && node.outputs.size() == info.outputs.size() &&
                    info.runs_block() == !!node.body,
                "it does not fit its schema");
    for (size_t slot = 0; slot < info.inputs.size(); ++slot)
      CheckCount(info.inputs[slot], node.inputs[slot].size(), "input");
    for (size_t operand = 0; operand < node.inputs.all().size(); ++operand) CheckUse(node, operand);
    if (node.body) CheckBody(node);
    for (const Value output : node.outputs.all()) {
      if (output) Define(output, &node);
    }
  }

  void CheckUse(const Node& node, size_t operand) {
    const Value input = node.inputs.all()[operand];
    const Sight sight = sight_[input->id];
    SCULL_CHECK(sight == Sight::kVisible || (sight == Sight::kNotYet && input->producer == nullptr),
                "'{}' is not defined here", UniqueName(input));
    const size_t index = node.use_indices[operand];
    SCULL_CHECK(index < input->uses.size() && input->uses[index].node == &node &&
                    input->uses[index].operand == operand,
                "'{}' does not list this use", UniqueName(input));
    ++reads_[input->id];
  }

  void CheckBody(const Node& node) {
    const size_t count = node.outputs[0].size();
    SCULL_CHECK(node.body->owner == &node && node.inputs[1].size() == count &&
                    node.body->results().size() == count &&
                    node.body->parameters.size() == (IsLoop(node.type()) ? count : 0),
                "its body does not fit its {} outputs", count);
    Check(*node.body);
  }

  std::vector<Sight> sight_;
  std::vector<size_t> reads_;
};

}  // namespace

void Verify(const Graph& graph) { Verifier(graph).Check(graph.root()); }

}  // namespace scull::internal
