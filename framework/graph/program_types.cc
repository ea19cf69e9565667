#include "framework/graph/program_types.h"

#include "framework/dataflow.h"
#include "framework/graph/export.h"
#include "framework/graph/import.h"
#include "framework/graph/infer_types.h"

namespace scull::internal {

void DeclareOutputs(const Op& op, Block& block) {
  Graph graph;
  const auto named = [&](const std::string* name, TensorType type) {
    const Value value = graph.NewValue(std::move(type));
    value->variable = *name;
    return value;
  };
  Operation<Value> typed = CheckOp(op).Map(
      [&](const SlotInfo&, const std::string* name) {
        const auto var = block.vars.find(*name);
        SCULL_CHECK(var != block.vars.end(), "the program has no variable '{}'", *name);
        return named(name, var->second.type);
      },
      [&](const SlotInfo&, const std::string* name) { return name != nullptr ? named(name, {}) : Value(); });
  Node& node = Graph::Insert(std::move(typed), {}, graph.root().yield());
  InferOutputs(node);
  for (const Value output : node.outputs.all()) {
    if (output) block.vars[output->variable].type = output.type();
  }
}

std::vector<size_t> DeclareValues(Program& program) {
  std::vector<size_t> positions = FindNeededOps(program);
  CheckSupported(program, positions);
  Graph graph;
  Import(program, positions, graph);
  InferTypesFromDeclared(graph);
  DeclareValues(graph, program);
  return positions;
}

void DeclareValues(Graph& graph, Program& program) {
  Exporter exporter(program.blocks[0]);
  for (const Value feed : graph.root().parameters) exporter.Declare(feed);
  for (const Node& node : graph.root().nodes) {
    if (&node != &graph.root().yield()) exporter.Update(node);
  }
  for (size_t i = 0; i < program.fetches.size(); ++i)
    program.fetches[i] = exporter.Declare(graph.root().results()[i]);
}

}  // namespace scull::internal
