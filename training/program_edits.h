#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "scull/program.h"

// Small questions about, and additions to, the programs that are trained.
namespace scull::internal {

// Appends an op, and returns the new variable in its output slot `slot`.
std::string Call(Program& program, const std::string& type, SlotMap inputs, AttributeMap attrs = {},
                 const std::string& slot = "Out");

bool IsOneOf(const Op& op, std::initializer_list<std::string_view> types);
// Whether the op's result has the elements of its input X, in their order.
bool IsReshape(const Op& op);
bool IsMatrixProduct(const Op& op);
// Paddle marks ops with their role.
bool IsBackwardOrUpdate(const Op& op);
// Whether the op's result is its input X.
bool IsCopy(const Op& op);
// The ops of the first block that assign each variable.
class Writers {
 public:
  explicit Writers(const Program& program);

  // The op that computes the variable, going back from each op that `is_passed` to its X. `name` follows
  // along. Null if that ends at a feed or a parameter.
  const Op* FindSource(std::string& name, bool (*is_passed)(const Op&)) const;

 private:
  std::unordered_map<std::string_view, std::vector<const Op*>> writers_;  // In running order.
};

// What the shape rules make of the variable.
TensorType InferTypeOf(const Program& program, const std::string& name);

// The same program, for batches of any size.
Program WithAnyBatch(Program program);

// For a message: the first dozen.
std::string ListSome(const std::vector<std::string>& names);

bool HasUpdateOps(const Program& program);
// The parameters that some op writes.
std::vector<std::string> FindAssignedParameters(const Program& program);

// Without gradient and update ops, and without the parameters and fetches that only those need. Feeds are
// listed even if the program only implies them. If no fetch is left, it fetches `fallback`.
Program ForwardPart(Program program, const std::string& fallback);

}  // namespace scull::internal
