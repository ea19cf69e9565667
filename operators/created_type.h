#pragma once

#include "operators/shape_rules.h"

// For ops that make a tensor from the attributes `shape` and `dtype`.
namespace scull::operators {

inline TensorType CreatedType(const ShapeContext& ctx) {
  const Shape shape(ctx.Ints("shape"));
  SCULL_CHECK(std::ranges::all_of(shape, [](int64_t size) { return size >= 0; }),
              "shape must have no negative size, but is {}", shape);
  return {ReadDType(ctx, "dtype"), shape};
}

inline void DeclareOverridableShape(OpSchema& schema) {
  schema.Attr("shape", std::vector<int64_t>())
      .OverriddenBy("ShapeTensor")
      .OverriddenBy("ShapeTensorList", kList);
}

inline TensorType OverridableCreatedType(const ShapeContext& ctx) {
  if (ctx.IsKnown("shape")) return CreatedType(ctx);
  const int64_t rank = CountEntries(ctx, "shape", "ShapeTensor", "ShapeTensorList");
  if (rank == kUnknownSize) return {};
  return {ReadDType(ctx, "dtype"), Shape::Filled(rank, kUnknownSize)};
}

}  // namespace scull::operators
