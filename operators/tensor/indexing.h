#pragma once

#include "operators/shape_rules.h"

// What the ops that take indices share, for their shape rules and their kernels.
namespace scull {

// How values that are sent to one place make a single value there.
enum class Combination : uint8_t { kLast, kSum, kProduct, kMean, kFlooredMean, kLargest, kSmallest };

// The attribute Reduce of put_along_axis.
inline Combination ReadPutCombination(const OpContext& ctx) {
  const std::string& name = ctx.String("Reduce");
  if (name == "add") return Combination::kSum;
  if (name == "mul" || name == "multiply") return Combination::kProduct;
  if (name == "mean") return ctx.Bool("floors_mean") ? Combination::kFlooredMean : Combination::kMean;
  if (name == "amax") return Combination::kLargest;
  if (name == "amin") return Combination::kSmallest;
  SCULL_CHECK(name == "assign", "Reduce must be assign, add, mul, multiply, mean, amax or amin, but is '{}'",
              name);
  return Combination::kLast;
}

// The same for the ops on graphs and segments.
inline Combination ReadPooling(const OpContext& ctx, Name attribute) {
  const std::string& name = ctx.String(attribute);
  if (name == "MEAN") return Combination::kMean;
  if (name == "MAX") return Combination::kLargest;
  if (name == "MIN") return Combination::kSmallest;
  SCULL_CHECK(name == "SUM", "{} must be SUM, MEAN, MAX or MIN, but is '{}'", attribute.text(), name);
  return Combination::kSum;
}

namespace operators {

// The axes that a list of indices gives the result: none for a lone number, and else one.
inline Shape ReadIndexList(const ShapeContext& ctx, Name slot) {
  CheckIntegers(ctx, slot);
  const Shape& shape = ctx.Input(slot).shape();
  SCULL_CHECK(shape.rank() < 2 || (shape.rank() == 2 && Agree(shape[1], 1)),
              "{} must have shape [], [N] or [N, 1], but has {}", slot.text(), shape);
  return shape.Slice(0, std::min(shape.rank(), 1));
}

inline Shape WithAxisReplaced(const Shape& x, int64_t axis, const Shape& sizes) {
  const int at = x.ResolveAxis(axis);
  return x.Slice(0, at).Append(sizes).Append(x.Slice(at + 1, x.rank()));
}

// Index names elements of Input: along Axis by its values, and along the other axes by its own places.
inline void CheckIndexAlongAxis(const ShapeContext& ctx) {
  const Shape& x = ctx.Input("Input").shape();
  CheckIntegers(ctx, "Index");
  CheckRank(ctx, "Index", x.rank());
  const Shape& index = ctx.Input("Index").shape();
  const int along = x.ResolveAxis(ctx.Int("Axis"));
  for (int axis = 0; axis < x.rank(); ++axis) {
    SCULL_CHECK(axis == along || x[axis] == kUnknownSize || index[axis] <= x[axis],
                "off axis {}, Index {} must be no larger than Input {}", along, index, x);
  }
}

}  // namespace operators
}  // namespace scull
