#include "tools/cli/pictures/recipe.h"

#include <cmath>

namespace scull::cli {
namespace {

// The pixels that one place along an axis is blended from. As in OpenCV, which the models were trained with,
// a picture that shrinks is not smoothed first.
struct Taps {
  Taps(int64_t place, int64_t from, int64_t to, bool is_cubic) {
    const double source =
        (static_cast<double>(place) + 0.5) * static_cast<double>(from) / static_cast<double>(to) - 0.5;
    count = is_cubic ? 4 : 2;
    for (int i = 0; i < count; ++i) {
      const double pixel = std::floor(source) + i - (is_cubic ? 1 : 0);
      const double far = std::abs(source - pixel);
      pixels[i] = std::clamp<int64_t>(static_cast<int64_t>(pixel), 0, from - 1);
      weights[i] = static_cast<float>(!is_cubic  ? 1 - far
                                      : far <= 1 ? (1.25 * far - 2.25) * far * far + 1
                                                 : -0.75 * (((far - 5) * far + 8) * far - 4));
    }
  }

  int count;
  std::array<int64_t, 4> pixels{};
  std::array<float, 4> weights{};
};

std::array<float, 3> Blend(const Picture& picture, const Taps& down, const Taps& across) {
  std::array<float, 3> sums{};
  for (int i = 0; i < down.count; ++i) {
    for (int j = 0; j < across.count; ++j) {
      const uint8_t* pixel = picture.at(down.pixels[i], across.pixels[j]);
      for (int colour = 0; colour < 3; ++colour)
        sums[colour] += down.weights[i] * across.weights[j] * static_cast<float>(pixel[colour]);
    }
  }
  // NOLINTNEXTLINE(*-incorrect-roundings): it is not negative.
  const auto round = [](float value) { return static_cast<float>(static_cast<int>(value + 0.5F)); };
  for (float& sum : sums) sum = round(std::clamp(sum, 0.0F, 255.0F));
  return sums;
}

// The part of the resized picture that is kept.
struct Window {
  Window(const Recipe& recipe, Size original) : resized(recipe.Resized(original)), size(resized) {
    if (recipe.crop != Size()) size = recipe.crop;
    SCULL_CHECK(size.height <= resized.height && size.width <= resized.width,
                "at {} by {} pixels, it is smaller than the crop", resized.width, resized.height);
    top = (resized.height - size.height) / 2;
    left = (resized.width - size.width) / 2;
  }

  Size resized;
  Size size;
  int64_t top;
  int64_t left;
};

double Ratio(int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

}  // namespace

Size Recipe::Resized(Size original) const {
  const int64_t shorter = std::min(original.height, original.width);
  const int64_t longer = std::max(original.height, original.width);
  const Size box = may_turn && (size.height < size.width) != (original.height < original.width)
                       ? Size{size.width, size.height}
                       : size;
  double factor = 1;
  switch (fit) {
    case Fit::kKeep: break;
    case Fit::kStretch: return size;
    case Fit::kShortSide: factor = Ratio(side, shorter); break;
    case Fit::kLongSide: factor = Ratio(side, longer); break;
    case Fit::kAtMost: factor = std::min(Ratio(side, longer), 1.0); break;
    case Fit::kAtLeast: factor = std::max(Ratio(side, shorter), 1.0); break;
    case Fit::kWithin:
      factor = std::min(Ratio(box.height, original.height), Ratio(box.width, original.width));
      break;
    case Fit::kLine: {
      const int64_t width = (size.height * original.width + original.height - 1) / original.height;
      return {size.height, may_widen ? width : std::min(width, size.width)};
    }
  }
  const auto scale = [&](int64_t length) {
    const double exact = static_cast<double>(length) * factor;
    const bool truncates = unit > 1 || fit == Fit::kLongSide;  // As PaddleOCR does.
    const double units = (truncates ? std::floor(exact + 1e-9) : exact) / static_cast<double>(unit);
    return std::max<int64_t>(static_cast<int64_t>(rounds_up ? std::ceil(units) : std::nearbyint(units)), 1) *
           unit;
  };
  return {scale(original.height), scale(original.width)};
}

Size Recipe::Result(Size original) const {
  const Size kept = Window(*this, original).size;
  const Size least = fit == Fit::kLine ? size : pad;
  const auto padded = [&](int64_t own, int64_t wanted) {
    return (std::max(own, wanted) + pad_unit - 1) / pad_unit * pad_unit;
  };
  return {padded(kept.height, least.height), padded(kept.width, least.width)};
}

void Recipe::Apply(const Picture& picture, float* to) const {
  const Window window(*this, {picture.height, picture.width});
  const Size result = Result({picture.height, picture.width});
  const int64_t plane = result.height * result.width;
  const auto [mean, deviation] = normalization.value_or(Normalization{{0, 0, 0}, {1, 1, 1}});
  std::fill_n(to, channels() * plane, 0.0F);
  std::vector<Taps> columns;
  columns.reserve(window.size.width);
  for (int64_t x = 0; x < window.size.width; ++x)
    columns.emplace_back(window.left + x, picture.width, window.resized.width, is_cubic);
  for (int64_t y = 0; y < window.size.height; ++y) {
    const Taps rows(window.top + y, picture.height, window.resized.height, is_cubic);
    for (int64_t x = 0; x < window.size.width; ++x) {
      std::array<float, 3> pixel = Blend(picture, rows, columns[x]);
      if (colours == Colours::kBgr) std::swap(pixel[0], pixel[2]);
      if (colours == Colours::kGrey)
        pixel[0] = std::nearbyint(0.299F * pixel[0] + 0.587F * pixel[1] + 0.114F * pixel[2]);
      for (int64_t c = 0; c < channels(); ++c)
        to[c * plane + y * result.width + x] =
            static_cast<float>((pixel[c] * (1.0 / 255) - mean[c]) / deviation[c]);
    }
  }
}

void Recipe::ApplyToMask(const Picture& mask, int64_t padding, int64_t* to) const {
  const Window window(*this, {mask.height, mask.width});
  const Size result = Result({mask.height, mask.width});
  const auto nearest = [](int64_t place, int64_t from, int64_t resized) {
    return (2 * place + 1) * from / (2 * resized);
  };
  std::fill_n(to, result.height * result.width, padding);
  for (int64_t y = 0; y < window.size.height; ++y) {
    for (int64_t x = 0; x < window.size.width; ++x)
      to[y * result.width + x] = *mask.at(nearest(window.top + y, mask.height, window.resized.height),
                                          nearest(window.left + x, mask.width, window.resized.width));
  }
}

}  // namespace scull::cli
