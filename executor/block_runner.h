#pragma once

#include <optional>

#include "executor/compiled_plan.h"

// `while` and `conditional_block`: the block is a plan of its own, which the op's kernel runs.
namespace scull::internal {

struct CompiledBlock {
  // Where a feed of the block comes from: the op's input, until the block has given a result for it.
  struct Source {
    std::optional<size_t> input;
    std::optional<size_t> result;
  };

  std::shared_ptr<const CompiledPlan> plan;
  std::vector<Source> feeds;
  std::vector<std::optional<size_t>> earlier_values;  // For each result, the input that it replaces.
  bool is_loop = false;
};

std::shared_ptr<const CompiledBlock> CompileBlock(const Graph& graph, const Node& node, PlanOptions options,
                                                  const Tuning& tuning);

class Runner;

class BlockRunner {
 public:
  BlockRunner(const CompiledBlock& block, Runner& outer);
  BlockRunner(const BlockRunner&) = delete;
  BlockRunner& operator=(const BlockRunner&) = delete;
  ~BlockRunner();

  void Run(BoundOp& op);
  void Trim();

 private:
  const CompiledBlock& block_;
  std::unique_ptr<Runner> runner_;
  std::vector<Tensor> feeds_;
  std::vector<Tensor> results_;
};

}  // namespace scull::internal
