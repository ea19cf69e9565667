#pragma once

#include <array>
#include <span>

namespace scull::cpu {

// A polygon that need not be convex, but whose edges do not cross. Its corners go round in either direction.
class Polygon {
 public:
  static constexpr int kMostCorners = 16;

  // From an x and a y for each corner.
  template <typename T>
  explicit Polygon(std::span<const T> coordinates) : count_(static_cast<int>(coordinates.size() / 2)) {
    for (int i = 0; i < count_; ++i) corners_[i] = {coordinates[2 * i], coordinates[2 * i + 1]};
    Measure();
  }

  // The intersection over the union, which is 0 if either has no area.
  double Overlap(const Polygon& other) const;

  struct Point {
    double x;
    double y;
  };

 private:
  void Measure();

  int count_;
  double area_ = 0;
  Point least_{};
  Point most_{};
  std::array<Point, kMostCorners + 1> corners_{};  // The first comes again at the end.
};

}  // namespace scull::cpu
