#include "framework/gradient_ledger.h"

#include "framework/checked_op.h"
#include "framework/dataflow.h"

namespace scull::internal {

std::string GradientLedger::Total(const std::string& name) {
  std::vector<std::string>& terms = terms_[name];
  // A sum has the LoD of its first term, which must be the variable's own.
  const auto levels = [&](const std::string& variable) { return block_.vars.at(variable).type.lod.levels(); };
  if (terms.empty() || levels(terms[0]) != levels(name)) terms.insert(terms.begin(), ZerosLike(name));
  if (terms.size() > 1) {
    const std::string total = NewVariable(GradName(name));
    Append({"sum", {{"X", terms}}, {{"Out", {total}}}});
    terms = {total};
  }
  return terms[0];
}

std::string GradientLedger::NewVariable(const std::string& base) { return DeclareNew(block_, base); }

std::string GradientLedger::ZerosLike(const std::string& name) {
  std::string zeros = NewVariable(name + "@ZEROS");
  Append({"fill_any_like", {{"X", {name}}}, {{"Out", {zeros}}}});
  return zeros;
}

void GradientLedger::Append(Op op) {
  // Paddle fills in no defaults for grad ops.
  op.attrs = DeclaredAttrs(CheckOp(op));
  DeclareOutputs(op, block_);
  ops_.push_back(std::move(op));
}

}  // namespace scull::internal
