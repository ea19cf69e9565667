#pragma once

#include <algorithm>

#include "scull/tensor.h"

// Types that leave something to the run.
namespace scull::internal {

inline TensorType WithoutSizes(const TensorType& type) {
  return {type.dtype, Shape::Filled(type.shape.rank(), kUnknownSize), Lod::Unknown(type.lod.levels())};
}

// What two types have in common.
inline TensorType Generalize(const TensorType& a, const TensorType& b) {
  if (!a.known() || a.dtype != b.dtype || a.shape.rank() != b.shape.rank()) return {};
  TensorType common{a.dtype, a.shape, Lod::Unknown(std::max(a.lod.levels(), b.lod.levels()))};
  for (int axis = 0; axis < a.shape.rank(); ++axis) {
    if (a.shape[axis] != b.shape[axis]) common.shape[axis] = kUnknownSize;
  }
  return common;
}

}  // namespace scull::internal
