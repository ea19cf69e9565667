#pragma once

#include <string_view>
#include <tuple>

#include "framework/graph/graph.h"

// Patterns that describe how a value is computed. Each is a function from a Value to whether it matches.
namespace scull::internal {

// The node that alone reads the value, if it lies in the region that computes it. A fetch is such a read.
inline Node* OnlyReader(Value value) {
  if (value->uses.size() != 1) return nullptr;
  Node* reader = value->uses[0].node;
  return value->producer == nullptr || value->producer->region == reader->region ? reader : nullptr;
}

// The node that has the value as its result, if it is of this type.
inline Node* ProducerOf(Value value, std::string_view type) {
  Node* producer = value->producer;
  return producer != nullptr && producer->type() == type && producer->result() == value ? producer : nullptr;
}

// The constant, if it is float32, has that rank and is not empty.
inline const Tensor* FloatWeights(Value value, int rank) {
  const Tensor* tensor = value->constant.get();
  const bool fits = tensor != nullptr && tensor->dtype() == DType::kFloat32 && tensor->rank() == rank;
  return fits && tensor->size() > 0 ? tensor : nullptr;
}

namespace match {

// Any value, which it keeps in `found`.
inline auto Any(Value& found) {
  return [&found](Value value) { return !!(found = value); };
}

// The value that an Any further left has found.
inline auto Same(const Value& found) {
  return [&found](Value value) { return value == found; };
}

inline auto Constant(Value& found) {
  return [&found](Value value) { return (found = value)->constant != nullptr; };
}

// An op whose inputs are exactly these operands, and of which only the result is read. Inside another
// pattern, that result must have no other reader, so that the op goes away with the whole.
template <typename... Operands>
class Op {
 public:
  explicit Op(std::string_view type, Operands... operands) : type_(type), operands_(operands...) {}

  Op Into(Node*& found) && {
    found_ = &found;
    return *this;
  }
  Op InEitherOrder() && {
    static_assert(sizeof...(Operands) == 2);
    commutes_ = true;
    return *this;
  }

  bool Matches(Node& node) const {
    const std::span<const Value> inputs = node.inputs.all();
    if (node.type() != type_ || inputs.size() != sizeof...(Operands) || !node.HasOnlyResult()) return false;
    if (found_ != nullptr) *found_ = &node;
    const auto matches = [&](size_t first) {
      return std::apply(
          [&](const auto&... operand) { return (operand(inputs[first++ % inputs.size()]) && ...); },
          operands_);
    };
    return matches(0) || (commutes_ && matches(1));
  }

  bool operator()(Value value) const {
    return ProducerOf(value, type_) != nullptr && OnlyReader(value) != nullptr && Matches(*value->producer);
  }

 private:
  std::string_view type_;
  std::tuple<Operands...> operands_;
  Node** found_ = nullptr;
  bool commutes_ = false;
};

}  // namespace match
}  // namespace scull::internal
