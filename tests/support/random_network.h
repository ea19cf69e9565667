#pragma once

#include "scull/program_builder.h"
#include "tests/support/draw.h"

namespace scull::testing {

// A float32 network of NCHW images under construction, with random weights that keep its values near 1.
class Network {
 public:
  Network(Draw& draw, const Shape& input);

  // Each of these adds ops behind `x`, and returns their result.
  std::string Conv(const std::string& x, int64_t outputs, int side, AttributeMap attrs = {});
  std::string ConvTranspose(const std::string& x, int64_t outputs, std::vector<int> window,
                            AttributeMap attrs);
  std::string BatchNorm(const std::string& x);
  std::string Unary(const std::string& type, const std::string& x, AttributeMap attrs = {});
  std::string Binary(const std::string& type, const std::string& x, const std::string& y, int axis = -1);
  std::string Shuffle(const std::string& x, int groups);
  std::string RandomLayer(const std::string& x);
  std::string RandomHead(const std::string& x);

  std::string Weights(const Shape& shape, float scale = 1, float offset = 0);
  Shape ShapeOf(const std::string& name) const { return builder_.TypeOf(name).shape; }

  const std::vector<std::string>& values() const { return values_; }  // "x", and all results.
  Model Build() const { return builder_.Build(); }
  TensorMap DrawFeeds() { return {{"x", draw_.Values(builder_.TypeOf("x"))}}; }

 private:
  std::string Call(const std::string& type, SlotMap inputs, AttributeMap attrs = {});
  std::string RandomConv(const std::string& x);
  std::string RandomActivation(const std::string& x);
  std::string RandomArithmetic(const std::string& x);
  std::string RandomResize(const std::string& x);
  std::string SqueezeAndExcite(const std::string& x);
  std::string Earlier(const Shape& shape);

  Draw& draw_;
  ProgramBuilder builder_;
  std::vector<std::string> values_;
  int weight_count_ = 0;
};

}  // namespace scull::testing
