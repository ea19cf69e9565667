#include "framework/region_gradients.h"

#include <unordered_set>

#include "framework/compose.h"
#include "framework/graph/rewriter.h"
#include "framework/messages.h"
#include "framework/open_types.h"

namespace scull::internal {
namespace {

bool MayHoldFloats(Value value) { return !value.type().known() || IsFloat(value.dtype()); }

// Calls visit(value) for each that the region or a body in it defines.
template <typename Visitor>
void ForEachDefinition(Region& region, const Visitor& visit) {
  std::ranges::for_each(region.parameters, visit);
  for (Node* node : ListNodes(region)) {
    for (const Value output : node->outputs.all()) {
      if (output) visit(output);
    }
    if (node->body) ForEachDefinition(*node->body, visit);
  }
}

// Lets the nodes of a backward body read the values of the forward one.
class Memory {
 public:
  // `round` is the number of the round that a backward loop is at, and absent for a branch.
  Memory(Node& forward, Region& backward, Value round)
      : graph_(*backward.graph), forward_(forward), backward_(backward), round_(round) {}

  // Returns the number of rounds that the loop has run.
  static Value CountRounds(Node& loop) {
    Graph& graph = *loop.region->graph;
    const Value zero = Rewriter(loop).Call("fill_constant", Builder::Arguments(),
                                           {{"shape", Axes{1}}, {"dtype", static_cast<int>(DType::kInt64)}});
    const Value count = graph.NewValue(zero.type());
    return graph.AddOutput(loop, zero, Rewriter(loop, loop.body->yield()).Call("increment", count), count);
  }

  void Connect(Value forward_round) {
    forward_round_ = forward_round;
    std::vector<Node*> nodes = FindNeededNodes(backward_);
    nodes.push_back(&backward_.yield());
    for (Node* node : nodes) Connect(*node, *node);
  }

 private:
  bool IsOfForwardBody(Value value) const {
    return value->producer != nullptr ? value->producer->region == forward_.body.get()
                                      : std::ranges::count(forward_.body->parameters, value) > 0;
  }

  void Connect(Node& node, Node& place) {
    for (size_t operand = 0; operand < node.inputs.all().size(); ++operand)
      graph_.SetInput(node, operand, Recall(node.inputs.all()[operand], place));
    if (!node.body) return;
    for (Node& inner : node.body->nodes) {
      if (!inner.is_removed) Connect(inner, place);
    }
  }

  Value Recall(Value value, Node& place) {
    if (!IsOfForwardBody(value)) return value;
    if (!recalled_.contains(value->id)) {
      // An array can hold neither an array, nor the result of a branch that was not taken.
      if (!round_) {
        recalled_[value->id] = graph_.AddOutput(forward_, graph_.nothing(), value);
      } else if (value.type().is_array || (value->producer != nullptr && MayLackValue(value))) {
        SCULL_CHECK(value->producer != nullptr,
                    "{}: its gradient needs the tensor array '{}' as it was in each round", forward_.origin,
                    UserName(value));
        Node& copy = Copy(*value->producer, place);
        Connect(copy, copy);
      } else {
        recalled_[value->id] = Record(value, place);
      }
    }
    return recalled_.at(value->id);
  }

  Value Record(Value value, Node& place) {
    const Value empty = NewEmptyArray(graph_, value.dtype());
    const Value tape = graph_.NewValue(empty.type());
    const Value longer = Rewriter(forward_, forward_.body->yield())
                             .Call("write_to_array", {{"Array", tape}, {"X", value}, {"I", forward_round_}});
    if (!longer.type().known()) longer->type = empty.type();
    const Value whole = graph_.AddOutput(forward_, empty, longer, tape);
    const Value entry = Rewriter(forward_, place).Call("read_from_array", {{"X", whole}, {"I", round_}});
    entry->type = value.type();
    return entry;
  }

  Value Twin(Value value) { return recalled_[value->id] = graph_.NewValue(value.type()); }

  Value TwinOrSelf(Value value) const {
    return recalled_.contains(value->id) ? recalled_.at(value->id) : value;
  }

  Node& Copy(const Node& node, Node& place) {
    const bool is_tested = Declares(node.info->attrs, "is_test") && node.Bool("is_test");
    SCULL_CHECK(!node.info->Is(kRandom) || is_tested,
                "{}: the gradient would have to draw its random numbers again", node.origin);
    Node& copy =
        Graph::Insert(node.Map([&](const SlotInfo&, Value input) { return TwinOrSelf(input); },
                               [&](const SlotInfo&, Value output) { return output ? Twin(output) : output; }),
                      node.origin, place);
    if (!node.body) return copy;
    Region& body = Graph::AddBody(copy);
    for (const Value parameter : node.body->parameters) body.parameters.push_back(Twin(parameter));
    for (const Node* inner : ListNodes(*node.body)) Copy(*inner, body.yield());
    std::vector<Value> results;
    for (const Value result : node.body->results()) results.push_back(TwinOrSelf(result));
    Graph::SetResults(body, results);
    return copy;
  }

  Graph& graph_;
  Node& forward_;
  Region& backward_;
  Value round_;
  Value forward_round_;
  std::unordered_map<size_t, Value> recalled_;
};

class BodyGradient {
 public:
  BodyGradient(Gradients& gradients, Node& forward)
      : gradients_(gradients),
        graph_(*forward.region->graph),
        forward_(forward),
        body_(*forward.body),
        nodes_(ListNodes(body_)) {
    for (size_t i = 0; i < body_.results().size(); ++i) {
      if (gradients.Wants(forward.outputs[0][i]) && MayHoldFloats(forward.outputs[0][i])) paths_.push_back(i);
    }
    std::unordered_set<size_t> seen;
    ForEachDefinition(body_, [&](Value value) { seen.insert(value->id); });
    for (const Node& node : body_.nodes) {
      ForEachRead(node, [&](Value value) {
        if (gradients.Wants(value) && seen.insert(value->id).second)
          outer_.emplace_back(value, std::vector<Value>());
      });
    }
  }

  void OfBranch() {
    std::erase_if(paths_, [&](size_t i) { return !gradients_.HasGradient(forward_.outputs[0][i]); });
    const std::vector<Value> arriving = TotalOutputs();
    Node& branch = Open(forward_.inputs.First(0));
    for (size_t i = 0; i < paths_.size(); ++i) Seed(paths_[i], arriving[i]);
    gradients_.Differentiate(nodes_);
    for (auto& [value, terms] : outer_) {
      if (gradients_.HasGradient(value))
        terms.push_back(graph_.AddOutput(branch, ZerosBefore(branch, value), gradients_.Total(value)));
    }
    // Where the branch is not taken, the earlier value lives on and gets the gradient.
    std::vector<std::pair<Value, Value>> passed;
    for (size_t i = 0; i < paths_.size(); ++i) {
      if (const Value earlier = forward_.inputs[1][paths_[i]]; gradients_.Wants(earlier))
        passed.emplace_back(earlier, graph_.AddOutput(branch, arriving[i], gradients_.ZerosLike(earlier)));
    }
    Close(branch, passed);
    Memory(forward_, *branch.body, {}).Connect({});
  }

  void OfLoop() {
    const std::vector<Value> arriving = TotalOutputs();
    const Value rounds = Memory::CountRounds(forward_);
    const Value forward_round = body_.parameters.back();
    const Value condition = IsPositive(rounds);
    Node& loop = Open(condition);
    const Value left = graph_.NewValue(rounds.type());
    const Value round = Rewriter(forward_, gradients_.end()).Call("increment", left, {{"step", -1.0F}});
    graph_.AddOutput(loop, condition, IsPositive(round), graph_.NewValue(condition.type()));
    graph_.AddOutput(loop, rounds, round, left);

    std::vector<Value> carried;
    for (const size_t path : paths_)
      Seed(path, carried.emplace_back(graph_.NewValue(forward_.outputs[0][path].type())));
    gradients_.Differentiate(nodes_);
    std::vector<std::pair<Value, Value>> passed;
    for (size_t i = 0; i < paths_.size(); ++i) {
      const Value earlier = forward_.inputs[1][paths_[i]];
      const Value before = earlier == graph_.nothing() ? gradients_.ZerosLike(carried[i])
                                                       : gradients_.Total(body_.parameters[paths_[i]]);
      passed.emplace_back(earlier, graph_.AddOutput(loop, arriving[i], before, carried[i]));
    }
    for (auto& [value, terms] : outer_) {
      if (!gradients_.HasGradient(value)) continue;
      const Value so_far = graph_.NewValue(value.type());
      gradients_.AddTerm(value, so_far);
      terms.push_back(graph_.AddOutput(loop, ZerosBefore(loop, value), gradients_.Total(value), so_far));
    }
    Close(loop, passed);
    Memory(forward_, *loop.body, round).Connect(forward_round);
  }

 private:
  std::vector<Value> TotalOutputs() {
    std::vector<Value> totals(paths_.size());
    std::ranges::transform(paths_, totals.begin(),
                           [&](size_t i) { return gradients_.Total(forward_.outputs[0][i]); });
    return totals;
  }

  Value IsPositive(Value count) {
    const Rewriter builder(forward_, gradients_.end());
    return Apply("greater_than", count, FullLike(count, 0));
  }

  void Seed(size_t path, Value gradient) {
    if (const Value result = body_.results()[path]; gradients_.Wants(result))
      gradients_.AddTerm(result, gradient);
  }

  Value ZerosBefore(Node& backward, Value value) {
    const Value zeros = gradients_.ZerosLike(value);
    if (zeros->producer != nullptr) Graph::Move(*zeros->producer, backward);
    return zeros;
  }

  // The terms that outer values have so far are set aside, so that the body's can be told from them.
  Node& Open(Value condition) {
    Operation<Value> op{.info = forward_.info, .attrs = forward_.attrs};
    op.inputs.Add(condition);
    while (op.inputs.size() < op.info->inputs.size()) op.inputs.EndSlot();
    while (op.outputs.size() < op.info->outputs.size()) op.outputs.EndSlot();
    Node& backward = Graph::Insert(std::move(op), forward_.origin, gradients_.end());
    gradients_.AddNodesTo(Graph::AddBody(backward));
    for (auto& [value, terms] : outer_) terms = gradients_.TakeTerms(value);
    return backward;
  }

  void Close(const Node& backward, const std::vector<std::pair<Value, Value>>& passed) {
    gradients_.AddNodesTo(*backward.region);
    for (const auto& [value, terms] : outer_) {
      gradients_.TakeTerms(value);
      for (const Value term : terms) gradients_.AddTerm(value, term);
    }
    for (const auto& [value, term] : passed) {
      if (gradients_.Wants(value)) gradients_.AddTerm(value, term);
    }
  }

  Gradients& gradients_;
  Graph& graph_;
  Node& forward_;
  Region& body_;
  const std::vector<Node*> nodes_;
  std::vector<size_t> paths_;  // The outputs that a gradient may pass through.
  std::vector<std::pair<Value, std::vector<Value>>>
      outer_;  // What the body reads from outside, with its terms there.
};

}  // namespace

void DifferentiateBody(Gradients& gradients, Node& forward) {
  if (forward.Is("while")) return BodyGradient(gradients, forward).OfLoop();
  SCULL_CHECK(!forward.Bool("is_py_layer"),
              "{}: a gradient would have to pass through this PyLayer, but the file lacks its backward",
              forward.origin);
  BodyGradient(gradients, forward).OfBranch();
}

bool MayLackValue(Value value) {
  const Node* producer = value->producer;
  if (producer == nullptr || !producer->body) return value == value->graph->nothing();
  const auto outputs = producer->outputs[0];
  return MayLackValue(producer->inputs[1][std::ranges::find(outputs, value) - outputs.begin()]);
}

Value NewEmptyArray(Graph& graph, DType dtype) {
  return graph.NewValue({dtype == DType::kUnknown ? DType::kFloat32 : dtype, {0}, {}, /*is_array=*/true});
}

}  // namespace scull::internal
