#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "scull/attribute.h"
#include "scull/tensor.h"

namespace scull {

// From a slot's name, such as "X", to the variables in it. An empty slot means the same as a missing one.
using SlotMap = std::map<std::string, std::vector<std::string>, std::less<>>;

// Keeps a place in an output list whose entry is not wanted.
inline constexpr std::string_view kNoVariable = "@EMPTY@";

struct Op {
  std::string type;
  // All that the op reads. An attribute that Paddle stores as a variable is here, in the slot "@NAME", or
  // "@NAME[]" for a list of variables.
  SlotMap inputs{};
  SlotMap outputs{};
  AttributeMap attrs{};
  std::string uninterpreted{};  // Fields of the file that scull only carries along.
};

struct Var {
  // Computed variables are inferred afresh, since real programs declare them wrongly. Unknown for a variable
  // that is no tensor.
  TensorType type{};
  bool is_parameter = false;   // Its value is stored with the model.
  bool stop_gradient = false;  // Training neither changes it nor passes a gradient through it.
  std::string uninterpreted{};
};

struct Block {
  int parent = -1;
  std::map<std::string, Var, std::less<>> vars{};
  std::vector<Op> ops{};  // In running order. A variable may be assigned more than once.
  std::string uninterpreted{};
};

// A Paddle program as plain data. Its feed and fetch ops are the two lists here.
struct Program {
  std::vector<Block> blocks = std::vector<Block>(1);  // The first is the one that runs.
  std::vector<std::string> feeds{};
  std::vector<std::string> fetches{};
  std::string uninterpreted{};
};

struct Model {
  Program program{};
  TensorMap parameters{};
};

}  // namespace scull
