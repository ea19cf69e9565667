#include "kernels/cpu/detection/polygon.h"

#include <algorithm>
#include <cmath>

// A polygon is the sum of the areas under its edges, where those that run to the left count as negative. So
// the intersection of two is the sum of what lies under both edges of each pair.
namespace scull::cpu {
namespace {

using Point = Polygon::Point;

double HeightAt(const Point* edge, double x) {
  return edge[0].y + (edge[1].y - edge[0].y) * ((x - edge[0].x) / (edge[1].x - edge[0].x));
}

// Each edge is two points.
double AreaUnderBoth(const Point* a, const Point* b) {
  const double left = std::max(std::min(a[0].x, a[1].x), std::min(b[0].x, b[1].x));
  const double right = std::min(std::max(a[0].x, a[1].x), std::max(b[0].x, b[1].x));
  if (left >= right) return 0;
  const std::array of_a{HeightAt(a, left), HeightAt(a, right)};
  const std::array of_b{HeightAt(b, left), HeightAt(b, right)};
  const double first = of_a[0] - of_b[0];
  const double last = of_a[1] - of_b[1];
  // The lower edge lies half their distance below their middle.
  const double distance = first * last >= 0 ? std::abs(first + last) / 2
                                            : (first * first + last * last) / std::abs(first - last) / 2;
  const double area = ((of_a[0] + of_a[1] + of_b[0] + of_b[1]) / 4 - distance / 2) * (right - left);
  return (a[0].x < a[1].x) == (b[0].x < b[1].x) ? area : -area;
}

}  // namespace

void Polygon::Measure() {
  least_ = most_ = corners_[count_] = corners_[0];
  for (int i = 0; i < count_; ++i) {
    const Point& corner = corners_[i];
    area_ += (corners_[i + 1].x - corner.x) * (corners_[i + 1].y + corner.y) / 2;
    least_ = {std::min(least_.x, corner.x), std::min(least_.y, corner.y)};
    most_ = {std::max(most_.x, corner.x), std::max(most_.y, corner.y)};
  }
  area_ = std::abs(area_);
}

double Polygon::Overlap(const Polygon& other) const {
  if (least_.x >= other.most_.x || other.least_.x >= most_.x || least_.y >= other.most_.y ||
      other.least_.y >= most_.y || area_ == 0 || other.area_ == 0)
    return 0;
  double sum = 0;
  for (int i = 0; i < count_; ++i) {
    for (int j = 0; j < other.count_; ++j) sum += AreaUnderBoth(&corners_[i], &other.corners_[j]);
  }
  // Rounding must not let polygons overlap that are apart, nor any by more than all.
  constexpr double kNoise = 1e-12;
  const double shared = std::min({std::abs(sum), area_, other.area_});
  const double overlap = shared / (area_ + other.area_ - shared);
  return overlap < kNoise ? 0 : overlap;
}

}  // namespace scull::cpu
