#pragma once

#include <array>
#include <optional>

#include "scull/tensor.h"
#include "tools/cli/pictures/picture.h"

namespace scull::cli {

struct Size {
  int64_t height = 0;
  int64_t width = 0;

  bool operator==(const Size&) const = default;
};

// How a picture becomes a model's input: it is resized, cropped in its middle, normalized, and padded with
// zeros.
struct Recipe {
  enum class Fit : uint8_t {
    kKeep,       // Its size stays.
    kStretch,    // To `size`.
    kShortSide,  // That becomes `side`.
    kLongSide,
    kAtMost,   // The long side is brought down to `side`, if it is longer.
    kAtLeast,  // The short side is brought up to it.
    kWithin,   // It just fits into `size`.
    kLine,     // A line of text: it gets the height of `size`, and is padded or squeezed to its width.
  };
  enum class Colours : uint8_t { kRgb, kBgr, kGrey };
  struct Normalization {
    std::array<double, 3> mean;  // Of values from 0 to 1, and for the channels in the model's order.
    std::array<double, 3> deviation;
  };

  Size Resized(Size original) const;
  // Of the input that such a picture gives.
  Size Result(Size original) const;
  int64_t channels() const { return colours == Colours::kGrey ? 1 : 3; }

  // These write all of Result's pixels, which for a picture have their channels apart.
  void Apply(const Picture& picture, float* to) const;
  void ApplyToMask(const Picture& mask, int64_t padding, int64_t* to) const;

  Fit fit = Fit::kKeep;
  Size size{};
  int64_t side = 0;
  int64_t unit = 1;        // The resized sides are multiples of this.
  bool rounds_up = false;  // To get there.
  bool may_widen = false;  // A line is not squeezed.
  bool may_turn = false;   // With kWithin, the longer side of `size` is for the longer of the picture.
  bool is_cubic = false;   // Or else the interpolation is linear.
  Size crop{};             // These two are empty if there is none.
  Size pad{};
  int64_t pad_unit = 1;
  Colours colours = Colours::kRgb;
  std::optional<Normalization> normalization{};
};

}  // namespace scull::cli
