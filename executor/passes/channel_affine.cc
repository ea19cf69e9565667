#include "executor/passes/channel_affine.h"

#include <algorithm>
#include <cmath>

#include "operators/broadcasting.h"
#include "operators/image/image_shapes.h"

namespace scull::internal {
namespace {

// A value for each channel, or one for all.
std::optional<std::vector<double>> ReadPerChannel(Value value, int64_t channels) {
  const Tensor* tensor = value->constant.get();
  if (tensor == nullptr || tensor->dtype() != DType::kFloat32) return std::nullopt;
  const float* values = tensor->data<float>();
  if (tensor->size() == 1) return std::vector<double>(channels, *values);
  return tensor->size() == channels ? std::optional(std::vector<double>(values, values + channels))
                                    : std::nullopt;
}

// An absent slot stands for `neutral`.
std::optional<std::vector<double>> ReadSlot(const Node& node, const char* slot, int64_t channels,
                                            double neutral = 0) {
  return node.HasInput(slot) ? ReadPerChannel(node.Input(slot), channels) : std::vector(channels, neutral);
}

std::optional<ChannelAffine> ReadNormalization(const Node& node, int64_t channels) {
  const bool is_batch_norm = node.Is("batch_norm");
  const TensorType& x = node.Input("X").type();
  const std::string& layout = node.String("data_layout");
  const bool is_last = x.shape.rank() == 2 || (is_batch_norm ? layout == "NHWC" : layout != "NCHW");
  if (!x.known() || !is_last || !node.HasOnlyResult()) return std::nullopt;
  const auto scale = ReadSlot(node, "Scale", channels, 1);
  const auto bias = ReadSlot(node, "Bias", channels);
  const auto mean = ReadSlot(node, "Mean", channels);
  const auto variance = ReadSlot(node, "Variance", channels, 1);
  if (!scale || !bias || !mean || !variance || (is_batch_norm && !UsesGlobalStatistics(node)))
    return std::nullopt;
  ChannelAffine affine(channels);
  const double epsilon = is_batch_norm ? node.Float("epsilon") : 0;
  for (int64_t c = 0; c < channels; ++c) {
    affine.scale[c] = (*scale)[c] / std::sqrt((*variance)[c] + epsilon);
    affine.bias[c] = (*bias)[c] - (*mean)[c] * affine.scale[c];
  }
  return affine;
}

// Whether the constant lies along the last axis of x, and adds no axes to it.
bool LiesAlongChannels(const TensorType& x, const Shape& constant, int64_t axis) {
  if (!x.known()) return axis == -1 && constant.rank() <= 1;
  if (constant.rank() > x.shape.rank() || x.shape.rank() == 0) return false;
  return AlignOperands(x.shape, constant, axis)[1].back() == constant.Count();
}

std::optional<ChannelAffine> ReadArithmetic(const Node& node, Value x, int64_t channels) {
  const bool is_first = node.Input("X") == x;
  const Value other = node.Input(is_first ? "Y" : "X");
  auto values = ReadPerChannel(other, channels);
  if (!values || !LiesAlongChannels(x.type(), other.shape(), node.Int("axis"))) return std::nullopt;
  ChannelAffine affine(channels);
  affine.keeps_lod = is_first;
  if (node.Is("elementwise_add")) {
    affine.bias = *values;
  } else if (node.Is("elementwise_mul")) {
    affine.scale = *values;
  } else if (node.Is("elementwise_sub") && is_first) {
    std::ranges::transform(*values, affine.bias.begin(), std::negate());
  } else if (node.Is("elementwise_div") && is_first) {
    std::ranges::transform(*values, affine.scale.begin(), [](double divisor) { return 1 / divisor; });
  } else {
    return std::nullopt;
  }
  return affine;
}

ChannelAffine ReadScale(const Node& node, int64_t channels) {
  ChannelAffine affine(channels);
  affine.scale.assign(channels, node.Float("scale"));
  affine.bias.assign(channels,
                     node.Float("bias") * (node.Bool("bias_after_scale") ? 1 : node.Float("scale")));
  return affine;
}

// Extreme factors could make weights overflow, or vanish, where the result does neither.
bool IsModerate(const ChannelAffine& affine) {
  return std::ranges::all_of(affine.scale, [](double scale) { return std::abs(scale) < 1e12; }) &&
         std::ranges::all_of(affine.bias, [](double bias) { return std::abs(bias) < 1e18; });
}

}  // namespace

void ChannelAffine::FollowBy(const ChannelAffine& next) {
  for (size_t c = 0; c < scale.size(); ++c) {
    scale[c] *= next.scale[c];
    bias[c] = bias[c] * next.scale[c] + next.bias[c];
  }
  keeps_lod = keeps_lod && next.keeps_lod;
}

std::optional<ChannelAffine> ReadChannelAffine(const Node& node, Value x, int64_t channels) {
  std::optional<ChannelAffine> affine;
  if (node.Is("scale") && node.inputs.all().size() == 1) {
    affine = ReadScale(node, channels);
  } else if ((node.Is("batch_norm") || node.Is("affine_channel")) && node.Input("X") == x) {
    affine = ReadNormalization(node, channels);
  } else if (node.info->Is(kBroadcasts)) {
    affine = ReadArithmetic(node, x, channels);
  }
  return affine && IsModerate(*affine) ? affine : std::nullopt;
}

}  // namespace scull::internal
