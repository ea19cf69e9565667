#include "executor/graph.h"

#include <algorithm>
#include "framework/checked_op.h"
#include "framework/dataflow.h"

namespace scull::internal {

Graph::Graph(Program& program, const std::vector<size_t>& positions, const TensorMap& parameters)
    : program_(program), parameters_(parameters) {
  for (const size_t position : positions) {
    Op& op = program.blocks[0].ops[position];
    std::string origin = NameOp(position, op.type);
    Node& node = nodes_.emplace_back(Node{std::move(op), std::move(origin)});
    ForEachVariable(node.inputs, [&](const std::string& name) { readers_[name].push_back(&node); });
  }
  for (const std::string& name : program.fetches) readers_.erase(name);
}

const std::vector<Node*>& Graph::ReadersToRewrite(const std::string& name) const {
  static const std::vector<Node*> none;
  const auto found = readers_.find(name);
  return found == readers_.end() ? none : found->second;
}

const Tensor* Graph::Constant(const std::string& name) const {
  const auto var = program_.blocks[0].vars.find(name);
  const auto value = parameters_.find(name);
  const bool is_stored =
      var != program_.blocks[0].vars.end() && var->second.is_parameter && value != parameters_.end();
  return is_stored && std::ranges::count(program_.feeds, name) == 0 ? &value->second : nullptr;
}

std::string Graph::NewVariable(const std::string& base) { return DeclareNew(program_.blocks[0], base); }

Attribute AttrOf(const Op& op, const std::string& name) { return DeclaredAttrs(CheckOp(op)).at(name); }

}  // namespace scull::internal
