#pragma once

#include "operators/shape_rules.h"

// Pieces of the shape rules of control flow and of tensor arrays.
namespace scull::operators {

inline void CheckOneInteger(const ShapeContext& ctx, Name slot) {
  CheckIntegers(ctx, slot);
  SCULL_CHECK(Agree(ctx.Input(slot).size(), 1), "{} must hold one element, but has shape {}", slot.text(),
              ctx.Input(slot).shape());
}

inline void CheckCondition(const ShapeContext& ctx, Name slot) {
  const Tensor& condition = ctx.Input(slot);
  SCULL_CHECK(condition.dtype() == DType::kBool && Agree(condition.size(), 1),
              "{} must be one bool, but is {}", slot.text(), condition.type());
}

// Before a run, what an array's entries have in common. That is nothing if it is sure to be empty.
inline TensorType EntryType(const Tensor& array) {
  if (array.shape()[0] == 0) return {};
  return {array.dtype(), array.shape().Slice(1, array.rank()), array.lod()};
}

// That of an array with any number of this one's entries.
inline TensorType WithOpenLength(const Tensor& array) {
  TensorType type = array.type();
  if (type.shape[0] != 0) type.shape[0] = kUnknownSize;
  return type;
}

}  // namespace scull::operators
