#include "scull/shape.h"

#include <fmt/ranges.h>

#include "scull/error.h"

namespace scull {
namespace {

void CheckRank(int64_t rank) {
  SCULL_CHECK(rank <= Shape::kMaxRank, "rank {} is above the highest, {}", rank, Shape::kMaxRank);
}

}  // namespace

Shape::Shape(std::span<const int64_t> sizes) : rank_(static_cast<int>(sizes.size())) {
  CheckRank(std::ssize(sizes));
  std::ranges::copy(sizes, sizes_.begin());
}

Shape Shape::Filled(int64_t rank, int64_t size) {
  CheckRank(rank);
  Shape shape;
  while (shape.rank_ < rank) shape.sizes_[shape.rank_++] = size;
  return shape;
}

Shape& Shape::Append(int64_t size) {
  CheckRank(rank_ + 1);
  sizes_[rank_++] = size;
  return *this;
}

Shape& Shape::Append(const Shape& sizes) {
  for (const int64_t size : sizes) Append(size);
  return *this;
}

int Shape::ResolveAxis(int64_t axis) const {
  SCULL_CHECK(axis >= -rank_ && axis < rank_, "axis {} is outside [{}, {}), the range for rank {}", axis,
              -rank_, rank_, rank_);
  return static_cast<int>(axis < 0 ? axis + rank_ : axis);
}

int64_t Shape::Count(int first, int last) const {
  // Zeros stay out of the product, so that no part of an empty shape can overflow either.
  int64_t product = 1;
  bool empty = false;
  for (int axis = first; axis < last; ++axis) {
    if (sizes_[axis] < 0) return kUnknownSize;
    empty |= sizes_[axis] == 0;
    SCULL_CHECK(!__builtin_mul_overflow(product, std::max<int64_t>(sizes_[axis], 1), &product),
                "the element count of shape {} overflows 64 bits", *this);
  }
  return empty ? 0 : product;
}

bool Agree(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b, [](int64_t left, int64_t right) { return Agree(left, right); });
}

std::string ToString(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

}  // namespace scull
