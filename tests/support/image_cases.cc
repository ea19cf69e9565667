#include <cmath>

#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

std::vector<int> Pair(Draw& draw, int low, int high) {
  return {draw.Between(low, high), draw.Between(low, high)};
}

// Draws the attributes that convolutions and pools share, and images that hold a window of at least `least`.
Tensor Images(CaseDraw& draw, int64_t channels, const std::vector<int>& least, AttributeMap& attrs) {
  const char* layout = draw.OneOf({"NCHW", "NHWC", "NHWC", "AnyLayout"});
  std::vector<int> paddings(draw.OneOf({2, 4}));
  for (int& padding : paddings) padding = draw.Between(0, std::min(least[0], least[1]) - 1);
  attrs.insert({{"data_format", layout},
                {"strides", Pair(draw, 1, draw.OneOf({1, 3}))},
                {"paddings", paddings},
                {"padding_algorithm", draw.OneOf({"EXPLICIT", "EXPLICIT", "SAME", "VALID"})}});
  const int64_t count = draw.Size(3);
  const auto side = static_cast<int64_t>(std::sqrt(draw.elements() / (channels + 8)));
  const int64_t height = least[0] + draw.Between(0, side);
  const int64_t width = least[1] + draw.Between(0, side);
  const bool channels_last = std::string_view(layout) == "NHWC";
  return draw.Input(
      channels_last ? Shape{count, height, width, channels} : Shape{count, channels, height, width},
      draw.Sequences(count));
}

template <bool kDepthwise>
OpCase Conv(CaseDraw& draw) {
  const auto most = static_cast<int64_t>(std::cbrt(draw.elements())) + 2;
  const int groups = kDepthwise ? draw.Between(1, most) : draw.OneOf({1, 1, 2, 3});
  const int64_t inputs = kDepthwise ? 1 : draw.Size(most);
  const int64_t outputs = kDepthwise ? draw.Between(1, 2) : draw.Size(most);
  const std::vector<int> taps = Pair(draw, 1, draw.OneOf({1, 3, 3, 4}));
  const std::vector<int> dilations = Pair(draw, 1, draw.OneOf({1, 2}));
  OpCase conv{"", {}, {{"groups", groups}, {"dilations", dilations}}};
  const std::vector<int> spans{(taps[0] - 1) * dilations[0] + 1, (taps[1] - 1) * dilations[1] + 1};
  conv.inputs = {{"Input", {Images(draw, groups * inputs, spans, conv.attrs)}},
                 {"Filter", {draw.Input({groups * outputs, inputs, taps[0], taps[1]})}}};
  return conv;
}

OpCase Pool(CaseDraw& draw) {
  const std::vector<int> ksize = Pair(draw, 1, 4);
  OpCase pool{"",
              {},
              {{"pooling_type", draw.OneOf({"max", "avg"})},
               {"global_pooling", draw.Between(0, 5) == 0},
               {"adaptive", draw.Between(0, 3) == 0},
               {"exclusive", draw.Flip()}}};
  pool.inputs["X"] = {Images(draw, draw.Size(9), ksize, pool.attrs)};
  // With a wider stride, the added window may hold no pixel, and then has no finite result.
  pool.attrs.emplace("ceil_mode",
                     pool.attrs.at("padding_algorithm") == "VALID" && std::ranges::min(ksize) >= 3);
  if (draw.Flip()) {
    pool.attrs.emplace("ksize", ksize);
  } else {
    pool.inputs["@ksize"] = {Tensor::From(ksize, {2})};
  }
  return pool;
}

OpCase BatchNorm(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(2, 5);
  const bool channels_last = draw.Flip();
  const Shape channels{channels_last ? shape.back() : shape[1]};
  OpCase norm{"",
              {{"X", {draw.Input(shape, draw.Sequences(shape[0]))}},
               {"Mean", {draw.Input(channels)}},
               {"Variance", {draw.Input(channels)}}},
              {{"data_layout", channels_last ? "NHWC" : "NCHW"},
               {"epsilon", 8.0F},  // Above any negative variance that is drawn.
               {"is_test", draw.Flip()},
               {"use_global_stats", draw.Between(0, 3) == 0},
               {"trainable_statistics", draw.Flip()}}};
  for (const char* slot : {"Scale", "Bias"}) {
    if (draw.Between(0, 3) > 0) norm.inputs[slot] = {draw.Input(channels)};
  }
  if (draw.Flip()) norm.outputs = {"Y", "MeanOut", "VarianceOut"};
  return norm;
}

const CaseRegistration kCases{
    {"batch_norm", BatchNorm},
    {"conv2d", Conv<false>},
    {"depthwise_conv2d", Conv<true>},
    {"pool2d", Pool},
};

}  // namespace
}  // namespace scull::testing
