#include "framework/gradients.h"

#include <algorithm>
#include <utility>

#include "framework/graph/rewriter.h"
#include "framework/messages.h"
#include "framework/region_gradients.h"

namespace scull::internal {
namespace {

// Those in the slots that a gradient can flow through.
std::vector<Value> Differentiable(const Slots<Value>& slots, const std::vector<SlotInfo>& schema) {
  std::vector<Value> values;
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    if (schema[slot].CarriesGradient()) values.insert(values.end(), slots[slot].begin(), slots[slot].end());
  }
  std::erase(values, Value());
  return values;
}

}  // namespace

Gradients::State& Gradients::Of(Value value) {
  if (states_.size() <= value->id) states_.resize(graph_.value_count());
  return states_[value->id];
}

const std::string& Gradients::NameOf(Value value, std::string_view base) {
  return named_.try_emplace(names_.NameOf(value, base), value).first->first;
}

Value Gradients::Named(const std::string& name) const {
  const auto found = named_.find(name);
  SCULL_CHECK(found != named_.end(), "the program has no variable '{}'", name);
  return found->second;
}

bool Gradients::InputWantsGradient(const Node& node) {
  return std::ranges::any_of(Differentiable(node.inputs, node.info->inputs),
                             [&](Value input) { return Wants(input); });
}

void Gradients::SpreadWants(const std::vector<Node*>& nodes) {
  for (const Node* node : nodes) {
    if (node->body) SpreadWantsThroughBody(*node);
    if (node->body || !InputWantsGradient(*node)) continue;
    for (const Value output : Differentiable(node->outputs, node->info->outputs)) {
      if (stop_gradient_ == StopGradient::kIgnored || !output->stop_gradient) Want(output);
    }
  }
}

// A loop may need a round for each value that it carries.
void Gradients::SpreadWantsThroughBody(const Node& node) {
  Region& body = *node.body;
  for (bool has_spread = true; std::exchange(has_spread, false);) {
    SpreadWants(ListNodes(body));
    for (size_t i = 0; i < body.results().size(); ++i) {
      const Value output = node.outputs[0][i];
      if (Wants(output) || (!Wants(node.inputs[1][i]) && !Wants(body.results()[i]))) continue;
      Want(output);
      if (!body.parameters.empty()) Want(body.parameters[i]);
      has_spread = !body.parameters.empty();
    }
  }
}

Value Gradients::ZerosLike(Value value) {
  if (value.type().is_array) return NewEmptyArray(graph_, value.dtype());
  const Value zeros = Rewriter(end()).Call("fill_any_like", value);
  NameOf(zeros, NameOf(value) + "@ZEROS");
  return zeros;
}

Value Gradients::Total(Value value) {
  std::vector<Value>& terms = Of(value).terms;
  // A sum has the LoD of its first term, which must be the value's own.
  const bool is_array = value.type().is_array;
  if (terms.empty() || (!is_array && terms[0].type().lod.levels() != value.type().lod.levels()))
    terms.insert(terms.begin(), ZerosLike(value));
  if (terms.size() > 1)
    terms.assign(1, Rewriter(end()).Call(is_array ? "private_sum_of_array" : "sum", {{"X", terms}}));
  NameGradientOf(value, terms[0]);
  return terms[0];
}

void Gradients::Differentiate(const std::vector<Node*>& nodes) {
  for (auto next = nodes.rbegin(); next != nodes.rend(); ++next) {
    Node& node = **next;
    const auto has_gradient = [&](Value output) { return HasGradient(output); };
    const auto passes_gradient = [&](Value output) { return Wants(output) && HasGradient(output); };
    if (node.body && std::ranges::any_of(node.outputs.all(), passes_gradient)) DifferentiateBody(*this, node);
    if (node.body || !InputWantsGradient(node) ||
        std::ranges::none_of(Differentiable(node.outputs, node.info->outputs), has_gradient))
      continue;
    // The ops of a lowering have the origin of the op that they define, which is named once.
    if (node.info->make_grad == nullptr && node.info->lower != nullptr) {
      DifferentiateLowering(node);
      continue;
    }
    Concerning(node.origin, [&] {
      if (node.info->make_grad == nullptr) return NoteMissing(node);
      GradContext context(*this, node);
      node.info->make_grad(context);
    });
  }
}

// Zeros stand in, so that the pass goes on to find the others.
void Gradients::NoteMissing(const Node& node) {
  if (std::ranges::count(missing_, node.type(), &decltype(missing_)::value_type::first) == 0)
    missing_.emplace_back(node.type(), node.origin);
  for (const Value input : Differentiable(node.inputs, node.info->inputs)) {
    if (Wants(input)) AddTerm(input, ZerosLike(input));
  }
}

void Gradients::CheckNoneIsMissing() const {
  std::vector<std::string> complaints;
  complaints.reserve(missing_.size());
  for (const auto& [type, origin] : missing_)
    complaints.push_back(Format("{}: the gradient of {} is not implemented", origin, type));
  SCULL_CHECK(complaints.empty(), "{}", Join(complaints, "\n"));
}

// The op itself stays in the program, under its own name. What its gradient needs of the lowering's values is
// computed again.
void Gradients::DifferentiateLowering(Node& node) {
  Rewriter rewriter(node, end());
  Concerning(node.origin, [&] { rewriter.Lower(); });
  const std::vector<Node*> lowered = rewriter.added();
  SCULL_CHECK(std::ranges::none_of(lowered, [](const Node* part) { return part->info->Is(kRandom); }),
              "{}: its lowering draws random numbers, so it needs a grad maker", node.origin);
  SpreadWants(lowered);
  for (const auto& [output, result] : rewriter.results()) {
    if (HasGradient(output) && Wants(result)) AddTerm(result, Total(output));
  }
  Differentiate(lowered);
}

}  // namespace scull::internal
