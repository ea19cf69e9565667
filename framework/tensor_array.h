#pragma once

#include <memory>
#include <span>
#include <vector>

#include "framework/tensor_access.h"

// A tensor array travels as a Tensor whose memory is an ArrayEntries, of which it shows the first few. So an
// array never changes, and yet one that only grows shares its entries with all that it was before.
namespace scull::internal {

struct ArrayEntries : std::enable_shared_from_this<ArrayEntries> {
  std::vector<Tensor> tensors;
};

inline Tensor EmptyArray(DType dtype) { return TensorAccess::WithoutMemory({dtype, {0}, {}, true}); }

// At run time.
inline std::span<const Tensor> EntriesOf(const Tensor& array) {
  if (array.size() == 0) return {};
  return std::span(reinterpret_cast<const ArrayEntries*>(array.bytes())->tensors).first(array.size());
}

}  // namespace scull::internal
