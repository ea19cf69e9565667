#pragma once

#include <forward_list>

#include "framework/bound_op.h"

namespace scull::internal {

// An op tied to the types that a block declares, so that the readers which shape rules use can look at it.
class TypedOp {
 public:
  TypedOp(const CheckedOp& op, const Block& block);
  TypedOp(const Op& op, const Block& block) : TypedOp(CheckOp(op), block) {}

  BoundOp& bound() { return bound_; }
  OpContext context() { return OpContext(bound_); }

 private:
  std::forward_list<Tensor> tensors_;
  BoundOp bound_;
};

}  // namespace scull::internal
