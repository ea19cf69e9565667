#include "framework/backward.h"

#include <algorithm>
#include <map>
#include <unordered_set>
#include <utility>

#include "framework/blocks.h"
#include "framework/graph/import.h"
#include "framework/graph/infer_types.h"
#include "framework/messages.h"
#include "scull/transforms.h"

namespace scull {
namespace internal {
namespace {

using Names = std::vector<std::string>;

Names Joined(Names first, const Names& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// Differentiates a program as a graph, and writes the result back with the names that AppendBackward
// promises.
class Backward {
 public:
  Backward(Program& program, StopGradient stop_gradient)
      : program_(program),
        block_(program.blocks[0]),
        names_(block_),
        gradients_(graph_, names_, stop_gradient) {}

  // The program fetches all three lists so far. Returns the blocks that replace those behind its first.
  std::vector<Block> Run(const Names& fetches, const Names& of, const Names& wrt) {
    const std::vector<size_t> positions = FindNeededOps(program_);
    CheckSupported(program_, positions);
    if (program_.feeds.empty()) program_.feeds = FindImpliedFeeds(program_);
    feeds_.insert(program_.feeds.begin(), program_.feeds.end());
    FreeGradNames(Joined(of, wrt));
    Import(program_, positions, graph_);
    InferTypesFromDeclared(graph_);

    const std::vector<Node*> forward = ListNodes(graph_.root());
    const std::span<const Value> last_values = graph_.root().results();
    const std::vector<Value> sources = FindSources(last_values.last(wrt.size()));
    for (const Value source : sources) gradients_.Want(source);
    gradients_.SpreadWants(forward);
    for (size_t i = 0; i < of.size(); ++i) {
      SCULL_CHECK(std::ranges::count(of, of[i]) == 1, "'{}' is listed twice as a target", of[i]);
      Seed(GradName(of[i]), last_values[fetches.size() + i]);
    }
    gradients_.Differentiate(forward);
    gradients_.CheckNoneIsMissing();

    // A gradient of an earlier backward pass is no longer fetched, if this one needs its name.
    for (size_t i = 0; i < fetches.size(); ++i) {
      if (program_.fetches[i] == fetches[i]) Fetch(fetches[i], last_values[i]);
    }
    for (size_t i = 0; i < wrt.size(); ++i) Fetch(GradName(wrt[i]), gradients_.Total(sources[i]));
    return Export(forward);
  }

 private:
  bool IsGiven(const std::string& name) const {
    const auto var = block_.vars.find(name);
    return feeds_.contains(name) || (var != block_.vars.end() && var->second.is_parameter);
  }

  // Keeps the names of the new feeds and fetches free, by renaming the variables that have them.
  void FreeGradNames(const Names& variables) {
    std::map<std::string, std::string> moved;
    for (const std::string& variable : variables) {
      const std::string name = GradName(variable);
      if (IsGiven(name) || moved.contains(name) || !block_.vars.contains(name)) continue;
      block_.vars.at(moved[name] = DeclareNew(block_, name)) = std::exchange(block_.vars.at(name), {});
    }
    const auto rename = [&](std::string& name) {
      if (const auto found = moved.find(name); found != moved.end()) name = found->second;
    };
    for (size_t i = 0; i < block_.ops.size() && !moved.empty(); ++i) {
      ForEachVariable(block_.ops[i].inputs, rename);
      ForEachVariable(block_.ops[i].outputs, rename);
    }
    std::ranges::for_each(program_.fetches, rename);
    for (const std::string& variable : variables) block_.vars.try_emplace(GradName(variable));
  }

  // A source is a variable's last value, unless it is fed or stored.
  std::vector<Value> FindSources(std::span<const Value> last_values) {
    for (size_t id = 0; id < graph_.value_count(); ++id) {
      const Value value = graph_.value(id);
      if (value->producer == nullptr && !value->variable.empty()) given_.emplace(value->variable, value);
    }
    std::vector<Value> sources;
    for (const Value value : last_values)
      sources.push_back(value->assigned_by < 0 ? value : given_.at(value->variable));
    return sources;
  }

  // Adds the feed that holds a target's gradient. Adding it to zeros like the target checks its shape, and
  // gives it the target's LoD.
  void Seed(const std::string& feed, Value target) {
    if (feeds_.insert(feed).second) {
      program_.feeds.push_back(feed);
      const Value seed = given_[feed] = graph_.NewValue({target.dtype(), target.shape()});
      seed->variable = feed;
      graph_.root().parameters.push_back(seed);
    }
    gradients_.AddTerm(target, gradients_.ZerosLike(target));
    gradients_.AddTerm(target, given_.at(feed));
  }

  void Fetch(const std::string& name, Value value) {
    if (fetched_names_.insert(name).second) fetched_.emplace_back(name, value);
  }

  // An op that writes the next value of a feed or parameter back to it, as batch_norm does with its mean,
  // must go on doing so for Paddle, unless the earlier value is still needed after it.
  void KeepUpdatesInPlace(const Node& node) {
    for (size_t slot = 0; slot < node.outputs.size(); ++slot) {
      const int updated = node.info->outputs[slot].updated_input;
      const Value next = node.outputs.First(slot);
      if (updated < 0 || !next || next->assigned_by < 0) continue;
      const Value earlier = node.inputs.First(updated);
      const auto is_later = [&](const Use& use) {
        const auto reader = order_.find(use.node);
        return reader != order_.end() && reader->second > order_.at(&node);
      };
      if (names_.NameOf(earlier) == next->variable && IsGiven(next->variable) &&
          std::ranges::none_of(earlier->uses, is_later))
        names_.SetName(next, next->variable);
    }
  }

  // A gradient gets its promised name if it can. Any other value that is not under its name is copied there.
  std::vector<Block> Export(const std::vector<Node*>& forward) {
    std::unordered_set<size_t> renamed;
    std::vector<Value> kept;
    for (const auto& [name, value] : fetched_) {
      kept.push_back(value);
      if (value->variable.empty() && !IsGiven(name) && renamed.insert(value->id).second)
        names_.SetName(value, name);
    }
    for (const Node* node : forward)
      std::ranges::copy_if(node->outputs.all(), std::back_inserter(kept),
                           [](Value output) { return !!output; });
    const std::vector<Node*> nodes = FindNeededNodes(graph_.root(), kept);
    for (const Node* node : nodes) order_.emplace(node, order_.size());
    for (const Value feed : graph_.root().parameters) names_.Declare(feed);
    const std::unordered_set<const Node*> written(forward.begin(), forward.end());
    for (const Node* node : forward) {
      if (node->body) continue;
      KeepUpdatesInPlace(*node);
      names_.Update(*node);
    }
    const Var scope = FindScope();
    std::vector<Op> ops = std::exchange(block_.ops, {});
    for (Node* node : nodes)
      written.contains(node) && !node->body ? block_.ops.push_back(std::move(ops[node->origin.position]))
                                            : names_.Append(*node);
    program_.fetches.clear();
    for (const auto& [name, value] : fetched_) {
      program_.fetches.push_back(name);
      if (names_.Declare(value) == name) continue;
      block_.ops.push_back({"scale", {{"X", {names_.NameOf(value)}}}, {{"Out", {name}}}});
      if (!IsGiven(name)) block_.vars[name].type = value.type();
    }
    return names_.TakeBlocks(scope);
  }

  // How the program declares the variable that Paddle keeps a block's state in.
  Var FindScope() const {
    for (const Op& op : block_.ops) {
      const auto slot = op.outputs.find(IsLoop(op.type) ? "StepScopes" : "Scope");
      if (RunsBlock(op) && slot != op.outputs.end() && !slot->second.empty() &&
          block_.vars.contains(slot->second[0]))
        return block_.vars.at(slot->second[0]);
    }
    return {};
  }

  Program& program_;
  Block& block_;
  Graph graph_;
  Exporter names_;
  Gradients gradients_;
  std::unordered_set<std::string> feeds_;
  std::unordered_map<std::string, Value> given_;
  std::unordered_set<std::string> fetched_names_;
  std::vector<std::pair<std::string, Value>> fetched_;
  std::unordered_map<const Node*, size_t> order_;  // Of the nodes that are exported.
};

}  // namespace

Names Differentiable(const SlotMap& slots, const std::vector<SlotInfo>& schema) {
  Names names;
  for (const SlotInfo& slot : schema) {
    const auto found = slots.find(slot.name);
    if (found != slots.end() && slot.CarriesGradient()) names = Joined(std::move(names), found->second);
  }
  std::erase(names, kNoVariable);
  return names;
}

Program AppendBackward(Program program, const Names& of, const Names& wrt, StopGradient stop_gradient) {
  SCULL_CHECK(!of.empty() && !wrt.empty(), "a gradient needs variables to be of, and to be with respect to");
  const Names fetches = program.fetches;
  program = Prune(std::move(program), Joined(Joined(fetches, of), wrt));
  std::vector<Block> blocks = Backward(program, stop_gradient).Run(fetches, of, wrt);
  program.blocks.resize(1);
  std::ranges::move(blocks, std::back_inserter(program.blocks));
  return program;
}

}  // namespace internal

Program AppendBackward(Program program, const std::vector<std::string>& of,
                       const std::vector<std::string>& wrt) {
  return ReportingLackOfMemory([&] {
    return internal::AppendBackward(std::move(program), of, wrt, internal::StopGradient::kIgnored);
  });
}

}  // namespace scull
