#pragma once

#include <algorithm>

#include "scull/tensor.h"

// Types that leave something to the run.
namespace scull::internal {

inline TensorType WithoutSizes(const TensorType& type) {
  return {type.dtype, Shape::Filled(type.shape.rank(), kUnknownSize), Lod::Unknown(type.lod.levels()),
          type.is_array};
}

// What two types have in common.
inline TensorType Generalize(const TensorType& a, const TensorType& b) {
  const bool are_arrays = a.is_array && b.is_array;
  if (are_arrays && a != b && (a.shape[0] == 0 || b.shape[0] == 0)) {  // An empty one suits any entries.
    TensorType common = a.shape[0] == 0 ? b : a;
    if (common.shape[0] != 0) common.shape[0] = kUnknownSize;
    return common;
  }
  if (!a.known() || a.dtype != b.dtype || a.shape.rank() != b.shape.rank() || a.is_array != b.is_array)
    return {};
  TensorType common{a.dtype, a.shape, Lod::Unknown(std::max(a.lod.levels(), b.lod.levels())), are_arrays};
  for (int axis = 0; axis < a.shape.rank(); ++axis) {
    if (a.shape[axis] != b.shape[axis]) common.shape[axis] = kUnknownSize;
  }
  return common;
}

}  // namespace scull::internal
