#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "framework/graph/graph.h"
#include "scull/program.h"

namespace scull::internal {

// Writes the root of a graph back into the block that it was imported from, with a variable for each value.
class Exporter {
 public:
  explicit Exporter(Block& block) : block_(block) {}
  Exporter(const Exporter&) = delete;
  Exporter& operator=(const Exporter&) = delete;
  ~Exporter();

  // `name` must be free, or the value's own variable.
  void SetName(Value value, std::string name);
  // By default the value's unique name, or `base` for one that the program does not have.
  const std::string& NameOf(Value value, std::string_view base = "@TEMPORARY");

  // Gives the op that the node came from the names of the node's values, and declares their types. One that
  // runs a block lists all that the block reads, but the block stays as it is, so the program no longer runs.
  void Update(const Node& node);
  // Appends the op for a node. One with a body gets a new block, and the copies that carry its values.
  void Append(Node& node) { Append(node, block_); }
  // The blocks for those, to follow the first. `scope` declares the variable that Paddle keeps their state
  // in.
  std::vector<Block> TakeBlocks(const Var& scope);
  const std::string& Declare(Value value, std::string_view base = "@TEMPORARY");

 private:
  void Append(Node& node, Block& to);
  void AppendWithBody(Node& node, Block& to);
  void AppendCopy(Value from, Value to, Block& block);
  // Moves a variable of the first block into another.
  void Localize(Value value, Block& block);
  SlotMap Spell(const Slots<Value>& slots, const std::vector<SlotInfo>& schema, const std::string& base);

  Block& block_;
  std::deque<Block> blocks_;
  std::vector<std::string> scopes_;
  std::vector<std::pair<std::string, Block*>> locals_;
  std::deque<std::string> names_;                 // By the values' ids.
  std::unordered_set<std::string> unused_names_;  // Reserved in the block for values that were not exported.
};

}  // namespace scull::internal
