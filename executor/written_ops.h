#pragma once

#include <span>
#include <string>
#include <vector>

#include "framework/graph/graph.h"

namespace scull::internal {

struct CompiledPlan;

// A plan's ops as the user wrote them. The passes change values, layouts and ops, and messages must not.
struct WrittenOps {
  // Its operands are indices into `variables`.
  struct Entry : Operation<size_t> {
    Origin origin;
    int64_t owner;  // The number of the op whose body it lies in, or -1.
  };
  struct Variable {
    std::string user_name;
    int64_t assigned_by;    // As in ValueData.
    std::string numbering;  // What UserName has left out.
  };
  // What one of the plan's values holds.
  struct Source {
    size_t variable = 0;  // 0 if the program has no such value.
    bool is_nhwc = false;
  };

  WrittenOps() = default;
  explicit WrittenOps(Graph& imported);

  // For each of the plan's values in turn.
  void AddValue(Value value);
  // As UniqueName, for one of those. Empty if it is none of the program's, as it stands there.
  std::string NameOf(size_t value) const;
  const std::string& UserNameOf(size_t value) const { return variables[sources[value].variable].user_name; }

  std::vector<Entry> ops;  // By their origins' numbers.
  std::vector<Variable> variables;
  std::vector<std::pair<size_t, TensorType>> constants;
  std::vector<Source> sources;
};

// Throws `error`, which arose in this step, again: saying which of the user's ops is at fault, and what its
// inputs were. `values` are the plan's, or a session's copy of them.
[[noreturn]] void Blame(const Error& error, const CompiledPlan& plan, size_t step,
                        std::span<const Tensor> values);

}  // namespace scull::internal
