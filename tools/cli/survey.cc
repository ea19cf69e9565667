#include "tools/cli/survey.h"

#include <numeric>

#include "executor/compiled_plan.h"
#include "executor/half_precision.h"
#include "framework/blocks.h"
#include "framework/cost.h"
#include "framework/dataflow.h"
#include "framework/graph/import.h"
#include "framework/graph/infer_types.h"
#include "framework/graph/program_types.h"
#include "framework/graph/rewriter.h"
#include "framework/halves.h"
#include "framework/messages.h"
#include "framework/op_support.h"
#include "framework/registry.h"

namespace scull::cli {
namespace {

using internal::Graph, internal::NameOp, internal::Node;

std::vector<size_t> AllPositions(const Program& program) {
  std::vector<size_t> positions(program.blocks[0].ops.size());
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

std::vector<size_t> NeededPositions(const Program& program) {
  return program.fetches.empty() ? AllPositions(program) : internal::FindNeededOps(program);
}

bool IsSupported(const Op& op) {
  return internal::FindOp(op.type) != nullptr && !internal::IsPrivateOp(op.type);
}

void CheckOps(Survey& survey) {
  for (size_t block = 0; block < survey.program.blocks.size(); ++block) {
    const std::vector<Op>& ops = survey.program.blocks[block].ops;
    for (size_t position = 0; position < ops.size(); ++position) {
      const Op& op = ops[position];
      if (block == 0) survey.entries[position].is_faulty = !IsSupported(op);
      if (!IsSupported(op)) continue;
      try {
        internal::CheckOp(op);
      } catch (const Error& error) {
        if (block == 0) survey.entries[position].is_faulty = true;
        const std::string place = block == 0 ? "" : Format(" of block {}", block);
        survey.problems.push_back(Format("{}{}: {}", NameOp(position, op.type), place, error.what()));
      }
    }
  }
}

// Whether the op, or one in its blocks, is unsupported or does not fit its schema.
bool IsUnreadable(const Program& program, const Op& op) {
  try {
    if (!IsSupported(op)) return true;
    internal::CheckOp(op);
  } catch (const Error&) {
    return true;
  }
  return internal::RunsBlock(op) &&
         std::ranges::any_of(program.blocks[internal::SubBlocks(op)[0]].ops,
                             [&](const Op& inner) { return IsUnreadable(program, inner); });
}

// Goes on behind a failure. Returns the failures of the ops that the fetches need, by position.
std::map<size_t, std::string> InferTypes(Graph& graph, const std::vector<size_t>& needed) {
  std::map<size_t, std::string> failures;
  internal::InferTypes(graph, [&](const Node& node, const Error& error) {
    const auto position = static_cast<size_t>(node.origin.position);
    if (std::ranges::binary_search(needed, position)) failures[position] = error.what();
  });
  return failures;
}

template <typename Visitor>
void ForEachSoundNode(Graph& graph, Survey& survey, const Visitor& visit) {
  for (Node& node : graph.root().nodes) {
    if (&node == &graph.root().yield() || node.body || IsOpaque(node)) continue;
    if (Survey::Entry& entry = survey.entries[node.origin.position]; !entry.is_faulty) visit(node, entry);
  }
}

// Why `run` would refuse the program, if it would. Feeds stand in for the weights.
std::optional<std::string> FindRefusal(Program program) {
  try {
    if (program.feeds.empty()) program.feeds = internal::FindImpliedFeeds(program);
    for (const Block& block : program.blocks) {
      for (const auto& [name, var] : block.vars) {
        if (var.is_parameter) program.blocks[0].vars.try_emplace(name, var);
      }
    }
    const std::set<std::string> feeds(program.feeds.begin(), program.feeds.end());
    for (const auto& [name, var] : program.blocks[0].vars) {
      if (var.is_parameter && !feeds.contains(name)) program.feeds.push_back(name);
    }
    internal::Compile({std::move(program)}, {});
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

// Reports each op type that lacks a kernel for a dtype once.
void CheckDTypes(Graph& graph, Survey& survey, const std::vector<size_t>& needed, bool is_plan_refused) {
  const auto& declared = survey.program.blocks[0].vars;
  std::set<std::pair<std::string, DType>> reported;
  ForEachSoundNode(graph, survey, [&](const Node& node, Survey::Entry& entry) {
    const Value key = node.info->has_key_input() ? node.inputs.First(0) : Value();
    if (!key || !std::ranges::binary_search(needed, static_cast<size_t>(node.origin.position))) return;
    DType dtype = key.dtype();
    if (dtype != DType::kUnknown && !is_plan_refused) return;
    if (dtype == DType::kUnknown) {
      // Only a run tells, so the file's word counts, unless it is the float32 that Paddle declares by
      // default, or a half, which computes as that.
      dtype = declared.contains(key->variable) ? declared.at(key->variable).type.dtype : dtype;
      if (dtype == DType::kUnknown || dtype == DType::kFloat32 || IsHalf(dtype)) return;
    }
    const std::vector<std::string> dtypes = internal::FindSupport(*node.info).dtypes;
    if (std::ranges::count(dtypes, "any") + std::ranges::count(dtypes, ToString(dtype)) > 0) return;
    entry.is_faulty = true;
    if (reported.emplace(node.type(), dtype).second)
      survey.problems.push_back(
          Format("{}: {} is not supported; the dtype must be one of {}", node.origin, dtype, Join(dtypes)));
  });
}

// A lowered op costs what its parts do.
std::optional<double> CountFlops(Node& node) {
  if (node.info->lower != nullptr && !internal::HasKernel(node.type(), Device::kCpu, DType::kUnknown)) {
    internal::Rewriter rewriter(node);
    rewriter.Lower();
    std::optional<double> flops = 0;
    for (Node* part : rewriter.added()) {
      const std::optional<double> more = CountFlops(*part);
      flops = flops && more ? std::optional(*flops + *more) : std::nullopt;
    }
    rewriter.Discard();
    return flops;
  }
  internal::TypedOp op(node);
  const auto cost = op.bound().InferAtBuildTime() ? internal::EstimateCost(op.bound()) : std::nullopt;
  return cost ? std::optional(cost->flops) : std::nullopt;
}

void CountFlops(Graph& graph, Survey& survey) {
  for (const Value feed : graph.root().parameters) {
    if (feed.rank() > 0 && feed.shape()[0] == kUnknownSize) feed->type.shape[0] = 1;
  }
  InferTypes(graph, std::vector<size_t>());
  ForEachSoundNode(graph, survey, [&](Node& node, Survey::Entry& entry) {
    try {
      entry.flops = CountFlops(node);
    } catch (const Error&) {
      entry.flops.reset();  // The program takes no batch of one.
    }
  });
}

void CountParameters(Survey& survey) {
  const Block& block = survey.program.blocks[0];
  std::set<std::string> counted;
  for (size_t position = 0; position < block.ops.size(); ++position) {
    internal::ForEachVariable(block.ops[position].inputs, [&](const std::string& name) {
      const Var& var = block.vars.at(name);
      if (var.is_parameter && counted.insert(name).second)
        survey.entries[position].parameters += std::max<int64_t>(var.type.shape.Count(), 0);
    });
  }
}

}  // namespace

Survey SurveyProgram(Program program, const std::map<std::string, Shape>& shapes) {
  Survey survey{.program = std::move(program)};
  Program& surveyed = survey.program;
  survey.fetch_names = surveyed.fetches;
  survey.entries.resize(surveyed.blocks[0].ops.size());
  survey.unsupported = internal::FindUnsupportedTypes(surveyed, AllPositions(surveyed));
  CheckOps(survey);
  // Without fetches, the user chooses what runs.
  const std::optional<std::string> refusal = surveyed.fetches.empty() ? std::nullopt : FindRefusal(surveyed);
  const bool is_taken = !surveyed.fetches.empty() && !refusal;
  if (is_taken) {  // The fetches need none of the faulty ops.
    survey.unsupported.clear();
    survey.problems.clear();
  }
  if (surveyed.feeds.empty()) surveyed.feeds = internal::FindImpliedFeeds(surveyed);
  for (const auto& [name, shape] : shapes) {
    SCULL_CHECK(std::ranges::count(surveyed.feeds, name) > 0, "the model has no feed '{}'; it takes {}", name,
                Join(surveyed.feeds));
    surveyed.blocks[0].vars[name].type.shape = shape;
  }
  Graph graph;
  internal::Import(surveyed, AllPositions(surveyed), graph, {.is_opaque = [&](size_t position) {
                     return IsUnreadable(surveyed, surveyed.blocks[0].ops[position]);
                   }});
  std::optional<internal::HalfPrecision> halves;
  try {
    halves.emplace(graph);
    const std::vector<size_t> needed = NeededPositions(surveyed);
    auto failures = InferTypes(graph, needed);
    if (!failures.empty() && shapes.empty()) {  // Paddle declares some sizes wrongly.
      internal::ForgetSizes(graph.root().parameters);
      failures = InferTypes(graph, needed);
      for (const Value feed : graph.root().parameters)
        feed->type.shape = surveyed.blocks[0].vars[feed->variable].type.shape;
    }
    for (const auto& [position, message] : failures) {
      survey.entries[position].is_faulty = true;
      survey.problems.push_back(message);
    }
    CheckDTypes(graph, survey, needed, !is_taken);
  } catch (const Error& error) {
    survey.problems.emplace_back(error.what());
  }
  internal::DeclareValues(graph, surveyed);
  if (halves) halves->Redeclare(surveyed.blocks[0]);
  CountFlops(graph, survey);
  if (refusal && survey.problems.empty() && survey.unsupported.empty()) survey.problems.push_back(*refusal);
  CountParameters(survey);
  return survey;
}

}  // namespace scull::cli
