#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

namespace scull {

// A size that only the run will tell.
inline constexpr int64_t kUnknownSize = -1;

// The sizes of a row-major tensor. It lives on the stack, so shape rules allocate nothing.
class Shape {
 public:
  static constexpr int kMaxRank = 9;  // As in Paddle.

  Shape() = default;  // Rank 0.
  Shape(std::initializer_list<int64_t> sizes) : Shape(std::span<const int64_t>(sizes)) {}
  explicit Shape(std::span<const int64_t> sizes);
  static Shape Filled(int64_t rank, int64_t size);

  int rank() const { return rank_; }
  int64_t operator[](int axis) const { return sizes_[axis]; }
  int64_t& operator[](int axis) { return sizes_[axis]; }
  const int64_t* begin() const { return sizes_.data(); }
  const int64_t* end() const { return sizes_.data() + rank_; }
  int64_t back() const { return sizes_[rank_ - 1]; }

  // The axes [first, last).
  Shape Slice(int first, int last) const { return Shape(std::span(begin() + first, begin() + last)); }
  Shape& Append(int64_t size);
  Shape& Append(const Shape& sizes);

  // Turns an axis in [-rank, rank) into one in [0, rank), or throws Error.
  int ResolveAxis(int64_t axis) const;

  // The product of the sizes of the axes [first, last): kUnknownSize if one is unknown, an Error on overflow.
  int64_t Count(int first, int last) const;
  int64_t Count() const { return Count(0, rank_); }

  bool operator==(const Shape& other) const { return std::equal(begin(), end(), other.begin(), other.end()); }

 private:
  std::array<int64_t, kMaxRank> sizes_{};
  int rank_ = 0;
};

// Whether the two could be equal once all sizes are known.
inline bool Agree(int64_t a, int64_t b) { return a == b || a == kUnknownSize || b == kUnknownSize; }
bool Agree(const Shape& a, const Shape& b);

std::string ToString(const Shape& shape);

}  // namespace scull
