#pragma once

#include <span>

#include "kernels/cpu/product/product.h"
#include "operators/image/image_shapes.h"

namespace scull::cpu {

struct PixelPlace {
  int64_t image;
  int64_t y;
  int64_t x;
};

// The patches of some of a convolution's output pixels, for channels-last images in one group.
class ChosenPatches final : public GatheredMatrix<float> {
 public:
  // `zeros` is a pixel of padding.
  ChosenPatches(const internal::ConvShape& conv, std::span<const PixelPlace> places, const float* pixels,
                const float* zeros)
      : GatheredMatrix(std::ssize(places), conv.taps(), conv.input.channels),
        conv_(conv),
        places_(places),
        pixels_(pixels),
        zeros_(zeros) {}

  void Locate(int64_t first, int64_t count, const float** pieces) const override {
    const internal::Images& images = conv_.input;
    for (int64_t tap_y = 0; tap_y < conv_.down.taps; ++tap_y) {
      for (int64_t tap_x = 0; tap_x < conv_.across.taps; ++tap_x) {
        for (const PixelPlace& place : places_.subspan(first, count)) {
          const int64_t y = conv_.down.InputOf(place.y, tap_y);
          const int64_t x = conv_.across.InputOf(place.x, tap_x);
          const bool is_inside = y >= 0 && y < images.height && x >= 0 && x < images.width;
          *pieces++ =
              is_inside ? pixels_ + ((place.image * images.height + y) * images.width + x) * width() : zeros_;
        }
      }
    }
  }

 private:
  const internal::ConvShape& conv_;
  std::span<const PixelPlace> places_;
  const float* pixels_;
  const float* zeros_;
};

}  // namespace scull::cpu
