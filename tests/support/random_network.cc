#include "tests/support/random_network.h"

#include <cmath>

namespace scull::testing {

using Ints = std::vector<int>;

Network::Network(Draw& draw, const Shape& input)
    : draw_(draw), values_{builder_.Feed("x", DType::kFloat32, input)} {}

std::string Network::Call(const std::string& type, SlotMap inputs, AttributeMap attrs) {
  return values_.emplace_back(builder_.Call(type, std::move(inputs), std::move(attrs)));
}

std::string Network::Weights(const Shape& shape, float scale, float offset) {
  Tensor weights = draw_.Values({DType::kFloat32, shape});
  for (float& weight : std::span(weights.data<float>(), weights.size())) weight = weight * scale + offset;
  return builder_.Parameter(Format("w{}", weight_count_++), weights);
}

std::string Network::Conv(const std::string& x, int64_t outputs, int side, AttributeMap attrs) {
  attrs.insert({{"groups", 1}, {"paddings", Ints{side / 2, side / 2}}});
  const int64_t inputs = ShapeOf(x)[1] / std::get<int64_t>(attrs.at("groups").elements()[0]);
  const std::string filter =
      Weights({outputs, inputs, side, side}, 1 / std::sqrt(static_cast<float>(inputs * side * side)));
  return Call("conv2d", {{"Input", {x}}, {"Filter", {filter}}}, attrs);
}

std::string Network::ConvTranspose(const std::string& x, int64_t outputs, Ints window, AttributeMap attrs) {
  const std::string filter = Weights({ShapeOf(x)[1], outputs, window[0], window[1]}, 0.2F);
  return Call("conv2d_transpose", {{"Input", {x}}, {"Filter", {filter}}}, std::move(attrs));
}

std::string Network::BatchNorm(const std::string& x) {
  const Shape channels{ShapeOf(x)[1]};
  return Call("batch_norm",
              {{"X", {x}},
               {"Scale", {Weights(channels)}},
               {"Bias", {Weights(channels)}},
               {"Mean", {Weights(channels)}},
               {"Variance", {Weights(channels, 0.1F, 1)}}},
              {{"is_test", true}});
}

std::string Network::Unary(const std::string& type, const std::string& x, AttributeMap attrs) {
  return Call(type, {{"X", {x}}}, std::move(attrs));
}

std::string Network::Binary(const std::string& type, const std::string& x, const std::string& y, int axis) {
  return Call("elementwise_" + type, {{"X", {x}}, {"Y", {y}}}, {{"axis", axis}});
}

std::string Network::Shuffle(const std::string& x, int groups) {
  const Shape shape = ShapeOf(x);
  const std::string grouped =
      Unary("reshape2", x, {{"shape", std::vector<int64_t>{shape[0], groups, -1, shape[2], shape[3]}}});
  return Unary("reshape2", Unary("transpose2", grouped, {{"axis", Ints{0, 2, 1, 3, 4}}}),
               {{"shape", std::vector(shape.begin(), shape.end())}});
}

std::string Network::Earlier(const Shape& shape) {
  for (;;) {
    const std::string& name = values_[draw_.Between(0, std::ssize(values_) - 1)];
    if (ShapeOf(name) == shape) return name;
  }
}

std::string Network::RandomConv(const std::string& x) {
  const int64_t channels = ShapeOf(x)[1];
  int64_t groups = draw_.OneOf<int64_t>({1, 1, 2, 4, channels});
  if (channels % groups != 0) groups = 1;
  const int64_t outputs =
      groups == channels || draw_.Flip() ? channels : groups * draw_.Between(1, 40 / groups);
  const int stride = draw_.OneOf({1, 1, 1, 2});
  return Conv(x, outputs, draw_.OneOf({1, 3, 3, 5}), {{"groups", groups}, {"strides", Ints{stride, stride}}});
}

std::string Network::RandomActivation(const std::string& x) {
  switch (draw_.Between(0, 6)) {
    case 0: return Binary("mul", x, Unary(draw_.OneOf({"sigmoid", "hard_sigmoid"}), x));
    case 1: return Unary("clip", x, {{"min", -0.5F}, {"max", 1.0F}});
    case 2: return Call("prelu", {{"X", {x}}, {"Alpha", {Weights({ShapeOf(x)[1]})}}}, {{"mode", "channel"}});
    case 3: return Binary("add", Binary("mul", Weights({1}), Unary("hard_swish", x)), Weights({1}));
    default:
      return Unary(draw_.OneOf({"relu", "relu6", "hard_swish", "hard_sigmoid", "leaky_relu", "swish",
                                "sigmoid", "tanh", "gelu", "abs", "assign", "softmax"}),
                   x);
  }
}

std::string Network::RandomArithmetic(const std::string& x) {
  const Shape shape = ShapeOf(x);
  const std::string type = draw_.OneOf({"add", "add", "mul", "sub", "max"});
  switch (draw_.Between(0, 7)) {
    case 0: return Binary(draw_.Flip() ? type : "div", x, Weights({shape[1]}, 0.1F, 1), 1);
    case 1: return Binary(type, Unary("reshape2", Weights({shape[1]}), {{"shape", Ints{1, -1, 1, 1}}}), x);
    case 2: return Binary(type, x, Weights({shape[3]}));
    case 3:
      return Unary("scale", x,
                   {{"scale", draw_.OneOf({1.0F, -0.5F})},
                    {"bias", draw_.OneOf({0.0F, 1.0F})},
                    {"bias_after_scale", draw_.Flip()}});
    case 4:
      return Unary("dropout", x,
                   {{"is_test", true},
                    {"dropout_implementation", draw_.OneOf({"upscale_in_train", "downgrade_in_infer"})}});
    case 5: return Binary(type, Earlier(shape), x);
    default: return Binary(type, x, Earlier(shape));
  }
}

std::string Network::RandomResize(const std::string& x) {
  const int64_t channels = ShapeOf(x)[1];
  switch (draw_.Between(0, 3)) {
    case 0:
      return Unary("pool2d", x,
                   {{"pooling_type", draw_.OneOf({"max", "avg"})},
                    {"ksize", Ints{3, 3}},
                    {"strides", Ints{2, 1}},
                    {"paddings", Ints{1, 1}},
                    {"exclusive", draw_.Flip()}});
    case 1:
      return Unary("bilinear_interp_v2", x,
                   {{"interp_method", draw_.OneOf({"nearest", "bilinear"})},
                    {"out_h", draw_.Between(1, 14)},
                    {"out_w", draw_.Between(1, 14)}});
    case 2:
      return ConvTranspose(x, draw_.Between(1, 20), {2, 2},
                           {{"strides", Ints(2, ShapeOf(x).Count(2, 4) < 100 ? draw_.Between(1, 2) : 1)}});
    default: return Call("concat", {{"X", {x, Earlier(ShapeOf(x))}}}, {{"axis", channels < 30 ? 1 : -1}});
  }
}

std::string Network::SqueezeAndExcite(const std::string& x) {
  const std::string mean =
      draw_.Flip()
          ? Unary("reduce_mean", x, {{"dim", Ints{2, 3}}, {"keep_dim", true}})
          : Unary("pool2d", x, {{"pooling_type", "avg"}, {"global_pooling", true}, {"ksize", Ints{1, 1}}});
  const std::string gate = Conv(mean, ShapeOf(x)[1], 1);
  switch (draw_.Between(0, 4)) {
    case 0: return Binary("add", gate, x);  // The residual is larger than the convolution's result.
    case 1: return Binary("add", Conv(x, ShapeOf(x)[1], 1), gate);
    case 2: return Binary("mul", x, Unary("reshape2", gate, {{"shape", Ints{0, 0}}}), 0);
    case 3: return Binary("add", Binary("mul", x, gate), x);
    default: return Binary("mul", x, Unary("hard_sigmoid", gate));
  }
}

std::string Network::RandomLayer(const std::string& x) {
  switch (draw_.Between(0, 11)) {
    case 0:
    case 1:
    case 2: return RandomConv(x);
    case 3: return BatchNorm(x);
    case 4:
    case 5: return RandomActivation(x);
    case 6:
    case 7:
    case 8: return RandomArithmetic(x);
    case 9: return RandomResize(x);
    case 10: return SqueezeAndExcite(x);
    default: return Shuffle(x, ShapeOf(x)[1] % 2 == 0 ? 2 : ShapeOf(x)[1] % 3 == 0 ? 3 : 1);
  }
}

std::string Network::RandomHead(const std::string& x) {
  const std::string rows =
      Unary("transpose2", x, {{"axis", draw_.OneOf({Ints{0, 2, 3, 1}, Ints{0, 3, 1, 2}})}});
  const int64_t depth = ShapeOf(rows)[3];
  const int64_t columns = draw_.OneOf({depth, int64_t{draw_.Between(1, 70)}});
  const bool transposed = draw_.Flip();
  const std::string weights = Weights(transposed ? Shape{columns, depth} : Shape{depth, columns}, 0.3F);
  std::string out = !transposed && draw_.Flip()
                        ? Call("mul", {{"X", {rows}}, {"Y", {weights}}}, {{"x_num_col_dims", 3}})
                        : Call("matmul_v2", {{"X", {rows}}, {"Y", {weights}}}, {{"trans_y", transposed}});
  if (draw_.Flip()) out = Binary(draw_.OneOf({"add", "mul"}), out, Weights({columns}), draw_.OneOf({-1, 3}));
  if (columns == depth) out = Binary("add", rows, out);
  return Unary(draw_.OneOf({"gelu", "relu", "softmax"}), out);
}

}  // namespace scull::testing
