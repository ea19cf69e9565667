#pragma once

#include "framework/elements.h"
#include "scull/op_context.h"

// The values that ops spell out in their attributes.
namespace scull {

// The number that str_value spells, or else value.
Number ReadSpelledValue(const OpContext& ctx);
// fill_constant's: that of ValueTensor, or else the spelled one.
Number ReadFillValue(const OpContext& ctx);

// assign_value's, from the list that belongs to its dtype. The other span is empty.
struct ListedValues {
  std::span<const int64_t> integers{};
  std::span<const double> floats{};

  int64_t size() const { return std::ssize(integers) + std::ssize(floats); }
  // Writes them to host memory, as elements of `dtype`.
  void Store(DType dtype, std::byte* elements) const;
};

ListedValues ReadListedValues(const OpContext& ctx);

}  // namespace scull
