#include "framework/graph/graph.h"

#include <algorithm>
#include <utility>

#include "framework/buffer.h"
#include "framework/checked_op.h"
#include "framework/open_types.h"

namespace scull {

const TensorType& Value::type() const {
  SCULL_CHECK(data_ != nullptr, "an absent input has no type");
  return data_->type;
}

namespace internal {
namespace {

const OpInfo& Yield() {
  static const OpInfo info = [] {
    OpInfo yield;
    yield.type = "private_yield";
    yield.inputs = {{"X", kList | kOptional | kMayLackValue}};
    return yield;
  }();
  return info;
}

void AddUse(Node& node, size_t operand) {
  auto& uses = node.inputs.all()[operand]->uses;
  if (operand == node.use_indices.size()) node.use_indices.push_back(0);
  node.use_indices[operand] = static_cast<uint32_t>(uses.size());
  uses.push_back({&node, operand});
}

Node& Link(Operation<Value> op, Origin origin, Region& region, std::pmr::list<Node>::iterator before) {
  const auto place = region.nodes.insert(before, Node{std::move(op), std::move(origin)});
  Node& node = *place;
  node.region = &region;
  node.place = place;
  region.graph->is_swept = false;
  for (size_t operand = 0; operand < node.inputs.all().size(); ++operand) AddUse(node, operand);
  for (const Value output : node.outputs.all()) {
    if (output) output->producer = &node;
  }
  return node;
}

void AddYield(Region& region) {
  Operation<Value> yield{&Yield()};
  yield.inputs.EndSlot();
  Link(std::move(yield), {}, region, region.nodes.end());
}

bool IsRead(Value value) { return value && !value->uses.empty(); }

bool IsDead(const Node& node) {
  return !node.is_removed && !node.is_guard && !node.is_check && node.info != &Yield() &&
         std::ranges::none_of(node.outputs.all(), IsRead);
}

}  // namespace

std::string UniqueName(Value value) {
  if (value->stands_for) return UniqueName(value->stands_for) + (value->is_nhwc ? "@NHWC" : "");
  if (value->variable.empty()) return Format("%{}", value->id);
  return value->assigned_by < 0 ? value->variable : Format("{}@{}", value->variable, value->assigned_by);
}

std::string UserName(Value value) {
  if (value->variable.empty()) return value->stands_for ? UserName(value->stands_for) : UniqueName(value);
  return value->is_renamed ? value->variable.substr(0, value->variable.rfind('@')) : value->variable;
}

std::string ToString(const Origin& origin) {
  return origin.prefix +
         (origin.position < 0 ? std::string(origin.name) : NameOp(origin.position, origin.name));
}

std::vector<Node*> ListNodes(Region& region) {
  std::vector<Node*> nodes;
  for (Node& node : region.nodes) {
    if (!node.is_removed && &node != &region.yield()) nodes.push_back(&node);
  }
  return nodes;
}

std::vector<Node*> FindNeededNodes(Region& region, std::span<const Value> also_needed) {
  std::vector<bool> is_needed(region.graph->value_count());
  const auto need = [&](Value value) { is_needed[value->id] = true; };
  std::ranges::for_each(region.results(), need);
  std::ranges::for_each(also_needed, need);
  std::vector<Node*> nodes = ListNodes(region);
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const bool serves = std::ranges::any_of((*node)->outputs.all(),
                                            [&](Value output) { return output && is_needed[output->id]; });
    serves || (*node)->is_check ? ForEachRead(**node, need) : void(*node = nullptr);
  }
  std::erase(nodes, nullptr);
  return nodes;
}

bool Node::HasOnlyResult() const {
  return std::ranges::none_of(outputs.all().subspan(result() ? 1 : 0), IsRead);
}

Graph::Graph() : memory_(MappedMemory()), root_{this, nullptr, {}, std::pmr::list<Node>(&memory_)} {
  NewValue();
  AddYield(root_);
}

Value Graph::NewValue(TensorType type) {
  return Value(&values_.emplace_back(ValueData{this, values_.size(), std::move(type)}));
}

Value Graph::NewConstant(Tensor tensor) {
  const Value value = NewValue(tensor.type());
  value->constant = std::make_unique<Tensor>(std::move(tensor));
  return value;
}

Node& Graph::Insert(Operation<Value> op, Origin origin, Node& before) {
  return Link(std::move(op), std::move(origin), *before.region, before.place);
}

Region& Graph::AddBody(Node& owner) {
  const Region& outer = *owner.region;
  owner.body = std::make_unique<Region>(
      Region{outer.graph, &owner, {}, std::pmr::list<Node>(outer.nodes.get_allocator())});
  AddYield(*owner.body);
  return *owner.body;
}

void Graph::SetResults(Region& region, std::span<const Value> results) {
  Node& yield = region.yield();
  SCULL_CHECK(yield.inputs.all().empty(), "the region has its results already");
  yield.inputs = {};
  for (const Value result : results) yield.inputs.Add(result);
  yield.inputs.EndSlot();

  for (size_t operand = 0; operand < results.size(); ++operand) AddUse(yield, operand);
}

Value Graph::AddOutput(Node& owner, Value earlier, Value result, Value parameter) {
  Node& yield = owner.body->yield();
  owner.inputs.AddTo(1, earlier);
  yield.inputs.AddTo(0, result);
  for (Node* reader : {&owner, &yield}) AddUse(*reader, reader->inputs.all().size() - 1);
  if (parameter) owner.body->parameters.push_back(parameter);
  const Value output =
      NewValue(earlier == nothing() ? result.type() : Generalize(earlier.type(), result.type()));
  output->producer = &owner;
  owner.outputs.AddTo(0, output);
  return output;
}

void Graph::Move(Node& node, Node& before) {
  before.region->nodes.splice(before.place, node.region->nodes, node.place);
  node.region = before.region;
}

void Graph::DropUse(Node& node, size_t operand) {
  const Value value = node.inputs.all()[operand];
  const uint32_t index = node.use_indices[operand];
  const Use last = value->uses[index] = value->uses.back();
  last.node->use_indices[last.operand] = index;
  value->uses.pop_back();
  if (!value->uses.empty()) return;
  value->constant.reset();
  if (value->producer != nullptr && IsDead(*value->producer)) pending_removals_.push_back(value->producer);
}

// A list, as recursion could be as deep as the program is long.
void Graph::RemovePending() {
  while (!pending_removals_.empty()) {
    Node& node = *pending_removals_.back();
    pending_removals_.pop_back();
    if (std::exchange(node.is_removed, true)) continue;
    is_swept = false;
    for (size_t operand = 0; operand < node.use_indices.size(); ++operand) DropUse(node, operand);
    if (!node.body) continue;
    for (Node& inner : node.body->nodes) pending_removals_.push_back(&inner);
  }
}

void Graph::Remove(Node& node) {
  pending_removals_.push_back(&node);
  RemovePending();
}

void Graph::SetInput(Node& node, size_t operand, Value value) {
  if (node.inputs.all()[operand] == value) return;
  DropUse(node, operand);
  node.inputs.all()[operand] = value;
  AddUse(node, operand);
  RemovePending();
}

void Graph::Replace(Value old, Value replacement) {
  if (old == replacement) return;
  if (replacement->variable.empty() && !replacement->stands_for) {
    replacement->stands_for = old->variable.empty() ? old->stands_for : old;
    replacement->is_nhwc = old->is_nhwc;
    if (!replacement->type.known()) replacement->type = old->type;
  }
  while (!old->uses.empty()) SetInput(*old->uses.back().node, old->uses.back().operand, replacement);
}

void Graph::Sweep() {
  if (!is_swept) Sweep(root_);
  is_swept = true;
}

void Graph::Sweep(Region& region) {
  for (auto node = region.nodes.end(); node != region.nodes.begin();) {
    if (IsDead(*--node)) Remove(*node);
    if (node->body) Sweep(*node->body);
    if (!node->is_removed) continue;
    for (const Value output : node->outputs.all()) {
      if (output) output->producer = nullptr;
    }
    node = region.nodes.erase(node);
  }
}

}  // namespace internal
}  // namespace scull
