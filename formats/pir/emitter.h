#pragma once

#include <deque>
#include <optional>
#include <unordered_set>

#include "formats/expand.h"
#include "framework/op_info.h"
#include "scull/program.h"

namespace scull::internal::pir {

using Elements = std::vector<Attribute::Element>;

struct PendingOp;

// A variable of the program that is being written.
struct Symbol {
  std::string name;
  TensorType type{};  // Its sizes are hints.
  int block = 0;
  std::optional<Elements> elements{};     // Those of a small constant.
  std::unique_ptr<PendingOp> deferred{};  // A constant's op, until something reads the variable.
};

using Symbols = std::vector<Symbol*>;
using SymbolMap = std::map<std::string, Symbols, std::less<>>;

// An op in the making. Its attributes may have any type that converts to the schema's.
struct PendingOp {
  std::string type;
  SymbolMap inputs{};
  SymbolMap outputs{};
  AttributeMap attrs{};
  SymbolMap settings{};  // Attributes that are given as a tensor, or as one for each entry.

  const Attribute& Attr(std::string_view name) const;  // Throws Error if it has none.
  // Turns a setting that is one constant number into an attribute, with all its digits. Returns whether it is
  // one.
  bool FoldNumber(const std::string& name);
};

// Appends ops to a program, in the form that Paddle 2.6 expects.
class Emitter {
 public:
  // Keeps a name for DeclareAs. Returns false if it is taken.
  bool Reserve(const std::string& name) { return names_.insert(name).second; }
  Symbol& DeclareAs(const std::string& name, const Var& var);
  // Under this name, unless it is taken.
  Symbol& Declare(const std::string& wanted, const Var& var);
  // Temporaries are named after the value that they lead to.
  void SetSubject(std::string name);
  Symbol& Temporary(const TensorType& type);

  // Folds the settings that are constant into attributes, and puts the others in their overriding slots.
  void Emit(PendingOp pending);
  // Appends an op that needs no schema.
  void Append(PendingOp pending);
  // Emits the ops that `define` puts in its place.
  void Expand(PendingOp pending, const std::function<void(Builder&)>& define);
  // Emits an op whose result, in Out, is a temporary.
  Symbol& Compute(PendingOp pending, const TensorType& type);
  Symbol& Cast(Symbol& x, DType dtype);
  void Assign(Symbol& from, Symbol& to);

  // Makes its Out a constant, whose op is only written if it does not fold away.
  void Defer(PendingOp pending, std::optional<Elements> elements);

  // Ops and variables go into a new block until it is closed. That returns an op which runs the block, and
  // lists the outer variables that it reads and writes.
  void OpenBlock();
  Op CloseBlock(std::string type, const std::string& input_slot);

  Program& program() { return program_; }
  Block& block() { return program_.blocks[block_]; }
  int block_index() const { return block_; }
  // The name of a variable that is about to be read.
  const std::string& Read(Symbol& symbol);

 private:
  void ConformToSchema(PendingOp& pending);
  void Override(PendingOp& pending, const OpInfo& info, int attr, Symbols tensors);
  Symbol& Gather(const Symbols& entries);
  Symbols Scatter(Symbol& list);
  Op OpFrom(PendingOp pending);

  Program program_;
  int block_ = 0;
  std::deque<Symbol> symbols_;
  std::unordered_set<std::string> names_;
  std::string subject_;
  int temporaries_ = 0;
  size_t op_count_ = 0;
};

// The elements of these one after the other, if all are constants.
std::optional<Elements> ConstantElements(const Symbols& symbols);
bool FitsFloat32(const Attribute::Element& number);
Symbol& Only(const SymbolMap& slots, std::string_view slot);  // Throws Error unless there is one.
inline int64_t Int(const Attribute& value) {
  return std::get<int64_t>(value.As(AttrType::kLong).elements()[0]);
}
inline double Real(const Attribute& value) {
  return std::get<double>(value.As(AttrType::kDouble).elements()[0]);
}
inline int Code(DType dtype) { return static_cast<int>(dtype); }
inline bool IsWide(DType dtype) { return dtype == DType::kFloat64 || dtype == DType::kInt64; }

}  // namespace scull::internal::pir
