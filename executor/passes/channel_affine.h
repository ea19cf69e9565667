#pragma once

#include <optional>

#include "framework/graph/graph.h"

namespace scull::internal {

// x * scale + bias, with constants for each channel. The channels are the last axis.
struct ChannelAffine {
  explicit ChannelAffine(int64_t channels) : scale(channels, 1.0), bias(channels, 0.0) {}

  void FollowBy(const ChannelAffine& next);

  std::vector<double> scale;
  std::vector<double> bias;
  bool keeps_lod = true;
};

// What the node does to the float32 value `x`, if it is such a function and nothing else of it is read.
std::optional<ChannelAffine> ReadChannelAffine(const Node& node, Value x, int64_t channels);

}  // namespace scull::internal
