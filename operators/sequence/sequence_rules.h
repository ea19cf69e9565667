#pragma once

#include "operators/shape_rules.h"

// Pieces of the shape rules of ops that read sequences.
namespace scull::operators {

// Declared levels are often wrong,
// so before a run this only checks that there are rows, and gives kUnknownSize.
inline int64_t CountSequences(const ShapeContext& ctx, const Tensor& tensor, const char* name) {
  SCULL_CHECK(tensor.rank() >= 1, "{} must have rows, but has rank 0", name);
  if (!ctx.is_run_time()) return kUnknownSize;
  SCULL_CHECK(!tensor.lod().empty(), "{} must have a LoD that divides its rows into sequences, but has none",
              name);
  return std::ssize(tensor.lod().back()) - 1;
}

// The same, for an input whose LoD must have exactly one level.
inline int64_t CountFlatSequences(const ShapeContext& ctx, const Tensor& tensor, const char* name) {
  SCULL_CHECK(!ctx.is_run_time() || tensor.lod().levels() <= 1,
              "the LoD of {} must have one level, but has {}", name, tensor.lod().levels());
  return CountSequences(ctx, tensor, name);
}

inline int64_t CountFlatSequences(const ShapeContext& ctx, Name slot) {
  return CountFlatSequences(ctx, ctx.Input(slot), slot.text());
}

// For an input that holds one integer for each sequence, in any shape.
inline void CheckOneForEachSequence(const ShapeContext& ctx, Name slot, int64_t sequences) {
  CheckIntegers(ctx, slot);
  SCULL_CHECK(Agree(ctx.Input(slot).size(), sequences),
              "{} must have one element for each of the {} sequences, but has shape {}", slot.text(),
              sequences, ctx.Input(slot).shape());
}

inline void CheckOneElementInEachRow(const ShapeContext& ctx, Name slot) {
  const Shape& shape = ctx.Input(slot).shape();
  SCULL_CHECK(shape.rank() >= 1 && Agree(shape.Count(1, shape.rank()), 1),
              "{} must have one element in each row, but has shape {}", slot.text(), shape);
}

// X's rows in sequences that only the run will tell.
inline TensorType Regrouped(const Tensor& x, int levels = 1) {
  TensorType type{x.dtype(), x.shape(), Lod::Unknown(levels)};
  type.shape[0] = kUnknownSize;
  return type;
}

}  // namespace scull::operators
