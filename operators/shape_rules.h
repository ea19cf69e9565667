#pragma once

#include "scull/op_schema.h"

// Pieces that many shape rules are made of.
namespace scull::operators {

// Out has the type of X, LoD included.
inline void InferLikeX(ShapeContext& ctx) { ctx.SetOutput("Out", ctx.Input("X").type()); }

inline void CheckSameDType(const ShapeContext& ctx, Name first, Name second) {
  const DType a = ctx.Input(first).dtype();
  const DType b = ctx.Input(second).dtype();
  SCULL_CHECK(a == b, "{} and {} must have one dtype, but are {} and {}", first.text(), second.text(), a, b);
}

inline void CheckRank(const ShapeContext& ctx, Name slot, int rank) {
  const Shape& shape = ctx.Input(slot).shape();
  SCULL_CHECK(shape.rank() == rank, "{} must have rank {}, but has shape {}", slot.text(), rank, shape);
}

// For ops that work on the lanes along the attribute `axis`. Rank 0 counts as one lane of one element.
inline void CheckLaneAxis(const ShapeContext& ctx, Name slot) {
  const Shape& shape = ctx.Input(slot).shape();
  const int64_t axis = ctx.Int("axis");
  if (shape.rank() > 0) shape.ResolveAxis(axis);
  SCULL_CHECK(shape.rank() > 0 || axis == 0 || axis == -1, "at rank 0, axis must be 0 or -1, but is {}",
              axis);
}

// For the inputs of a grad op, which must be what the forward op would have given. The LoD is not compared.
inline void CheckType(const ShapeContext& ctx, Name slot, const TensorType& expected) {
  const Tensor& input = ctx.Input(slot);
  SCULL_CHECK(!expected.known() || (input.dtype() == expected.dtype && Agree(input.shape(), expected.shape)),
              "{} must be {} {}, but is {} {}", slot.text(), expected.dtype, expected.shape, input.dtype(),
              input.shape());
}

// For ops that compute Out from the elements of X, and X@GRAD from Out and Out@GRAD.
inline void InferGradFromOut(ShapeContext& ctx) {
  CheckType(ctx, "Out@GRAD", ctx.Input("Out").type());
  ctx.SetOutput("X@GRAD", ctx.Input("Out").type());
}

// For ops whose X@GRAD comes from X and Out@GRAD, both of one type.
inline void InferGradFromX(ShapeContext& ctx) {
  CheckType(ctx, "Out@GRAD", ctx.Input("X").type());
  ctx.SetOutput("X@GRAD", ctx.Input("X").type());
}

inline void CheckIntegers(const ShapeContext& ctx, Name slot) {
  const DType dtype = ctx.Input(slot).dtype();
  SCULL_CHECK(dtype == DType::kInt32 || dtype == DType::kInt64, "{} must be int32 or int64, but is {}",
              slot.text(), dtype);
}

// The dtype whose code an attribute holds.
inline DType ReadDType(const ShapeContext& ctx, Name attribute) {
  const DType dtype = DTypeFromCode(ctx.Int(attribute));
  SCULL_CHECK(dtype != DType::kUnknown, "{} must be the code of a dtype, but is -1", attribute.text());
  return dtype;
}

// How many entries a list attribute will have, which one tensor or a tensor for each entry may override.
// Before a run, it may be kUnknownSize.
inline int64_t CountEntries(const ShapeContext& ctx, Name attribute, Name whole, Name entries) {
  if (ctx.IsKnown(attribute)) return std::ssize(ctx.Ints(attribute));
  const Tensor* tensor = ctx.OptionalInput(whole);
  return tensor != nullptr ? tensor->size() : std::ssize(ctx.Inputs(entries));
}

// `axis` counts in the result.
inline Shape WithNewAxis(const Shape& shape, int64_t axis, int64_t size) {
  const int at = Shape::Filled(shape.rank() + 1, 1).ResolveAxis(axis);
  return shape.Slice(0, at).Append(size).Append(shape.Slice(at, shape.rank()));
}

// X's LoD describes the result only if that still has X's rows.
inline Lod LodIfRowsKept(const Tensor& x, const Shape& result) {
  const bool kept = x.rank() > 0 && result.rank() > 0 && Agree(x.shape()[0], result[0]);
  return kept ? x.lod() : Lod();
}

}  // namespace scull::operators
