#pragma once

#include "kernels/divisor.h"
#include "operators/image/image_shapes.h"

namespace scull::cuda {

struct Place {
  int64_t image;
  int64_t channel;
  int64_t y;
  int64_t x;
};

// Where the elements of images lie, for a kernel.
class ImageIndex {
 public:
  explicit ImageIndex(const internal::Images& images)
      : images_(images), channels_(images.channels), height_(images.height), width_(images.width) {}

  constexpr int64_t size() const { return images_.count * images_.channels * images_.pixels(); }
  constexpr int64_t operator()(const Place& place) const {
    return images_.PlaneStart(place.image, place.channel) +
           (place.y * images_.width + place.x) * images_.pixel_stride();
  }
  constexpr Place PlaceOf(int64_t element) const {
    if (images_.channels_last) return PlaceOf(element / channels_, element % channels_);
    const int64_t plane = element / width_ / height_;
    return {plane / channels_, plane % channels_, element / width_ % height_, element % width_};
  }
  // Pixels are counted through all images.
  constexpr Place PlaceOf(int64_t pixel, int64_t channel) const {
    return {pixel / width_ / height_, channel, pixel / width_ % height_, pixel % width_};
  }

 private:
  internal::Images images_;
  Divisor channels_;
  Divisor height_;
  Divisor width_;
};

// The output whose tap reads an input, or -1.
constexpr int64_t ReaderOf(const internal::Slide& slide, const Divisor& stride, int64_t input, int64_t tap) {
  const int64_t distance = input - slide.InputOf(0, tap);
  return distance >= 0 && distance % stride == 0 && distance / stride < slide.outputs ? distance / stride
                                                                                      : -1;
}

}  // namespace scull::cuda
