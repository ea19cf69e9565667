// Resampling, normalization, detection and quantization.
#include <cmath>

#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

using Reals = std::vector<float>;

std::vector<int> Pair(Draw& draw, int low, int high) {
  return {draw.Between(low, high), draw.Between(low, high)};
}

const char* Layout(bool channels_last) { return channels_last ? "NHWC" : "NCHW"; }

Tensor Images(CaseDraw& draw, int64_t channels, int axes = 2, bool channels_last = false) {
  const auto most = static_cast<int64_t>(std::pow(draw.elements() / (channels + 2), 1.0 / axes));
  Shape shape{draw.Size(2)};
  if (!channels_last) shape.Append(channels);
  for (int axis = 0; axis < axes; ++axis) shape.Append(draw.Between(2, most + 2));
  return draw.Input(channels_last ? shape.Append(channels) : shape);
}

void Add(OpCase& op_case, const char* slot, const Tensor& tensor) { op_case.inputs[slot].push_back(tensor); }

OpCase On(const char* slot, const Tensor& tensor, AttributeMap attrs = {}) {
  OpCase op_case;
  Add(op_case, slot, tensor);
  op_case.attrs = std::move(attrs);
  return op_case;
}

OpCase Resize(CaseDraw& draw, const char* method, int axes, bool has_scale_list) {
  const bool channels_last = draw.Flip();
  OpCase resize =
      On("X", Images(draw, draw.Size(12), axes, channels_last),
         {{"interp_method", method}, {"data_layout", Layout(channels_last)}, {"align_corners", draw.Flip()}});
  const std::vector<int> sizes(axes, draw.Between(1, 12));
  if (draw.Flip()) {
    Add(resize, "OutSize", Tensor::From(sizes, {axes}));
  } else {
    resize.attrs.emplace("scale", has_scale_list ? Attribute(Reals(axes, 1.5F)) : Attribute(0.75F));
  }
  return resize;
}

OpCase ConvTranspose(CaseDraw& draw, int groups, int64_t inputs, int64_t outputs) {
  const bool channels_last = draw.Flip();
  const std::vector<int> taps = Pair(draw, 1, 4);
  OpCase conv = On("Input", Images(draw, groups * inputs, 2, channels_last),
                   {{"groups", groups}, {"data_format", Layout(channels_last)}});
  Add(conv, "Filter", draw.Input({groups * inputs, outputs, taps[0], taps[1]}));
  const bool tiles = draw.Between(0, 2) == 0;
  const std::vector<int> strides = tiles ? taps : Pair(draw, 1, 3);
  conv.attrs.emplace("strides", strides);
  if (tiles) return conv;
  conv.attrs.emplace("dilations", Pair(draw, 1, 2));
  conv.attrs.emplace("paddings", std::vector{draw.Between(0, taps[0] / 2), draw.Between(0, taps[1] / 2)});
  conv.attrs.emplace("output_padding",
                     std::vector{draw.Between(0, strides[0] - 1), draw.Between(0, strides[1] - 1)});
  return conv;
}

OpCase RoiAlign(CaseDraw& draw) {
  OpCase align = On("X", Images(draw, draw.Size(4)), {{"pooled_height", 3}, {"aligned", draw.Flip()}});
  const int64_t images = align.inputs["X"][0].shape()[0];
  const int each = draw.Size(4);
  Add(align, "ROIs", draw.Input({images * each, 4}));
  Add(align, "RoisNum", Tensor::From(std::vector<int>(images, each), {images}));
  return align;
}

OpCase GridSampler(CaseDraw& draw) {
  OpCase sampler =
      On("X", Images(draw, draw.Size(4)), {{"padding_mode", draw.OneOf({"zeros", "border", "reflection"})}});
  Add(sampler, "Grid", draw.Input({sampler.inputs["X"][0].shape()[0], draw.Size(9), draw.Size(9), 2}));
  return sampler;
}

OpCase WithScaleAndBias(CaseDraw& draw, OpCase op_case, int64_t count, bool are_optional = true) {
  for (const char* slot : {"Scale", "Bias"}) {
    if (!are_optional || draw.Between(0, 3) > 0) Add(op_case, slot, draw.Input({count}));
  }
  return op_case;
}

OpCase LayerNorm(CaseDraw& draw) {
  const int64_t width = draw.Size(draw.elements() / 4) + 1;
  const Shape shape{draw.Size(draw.elements() / width), draw.Between(1, 2), width};
  const int axis = draw.Between(1, 2);
  const OpCase norm =
      On("X", draw.Input(shape, draw.Sequences(shape[0])), {{"begin_norm_axis", axis}, {"epsilon", 0.01F}});
  return WithScaleAndBias(draw, norm, shape.Count(axis, 3));
}

OpCase GroupNorm(CaseDraw& draw) {
  const bool channels_last = draw.Flip();
  const int groups = draw.Between(1, 3);
  const int channels = groups * draw.Between(1, 4);
  const Tensor x = Images(draw, channels, draw.Between(1, 3), channels_last);
  return WithScaleAndBias(draw, On("X", x, {{"groups", groups}, {"data_layout", Layout(channels_last)}}),
                          channels);
}

OpCase AffineChannel(CaseDraw& draw) {
  const bool channels_last = draw.Flip();
  const int channels = draw.Size(9);
  const OpCase affine =
      On("X", Images(draw, channels, 2, channels_last), {{"data_layout", Layout(channels_last)}});
  return WithScaleAndBias(draw, affine, channels, /*are_optional=*/false);
}

OpCase DataNorm(CaseDraw& draw) {
  const int columns = draw.Size(9);
  OpCase norm = On("X", draw.Input({draw.Size(20), columns}));
  for (const char* slot : {"BatchSize", "BatchSum", "BatchSquareSum"})
    Add(norm, slot, draw.PositiveInput({columns}));
  return norm;
}

OpCase Priors(CaseDraw& draw, AttributeMap attrs) {
  attrs.emplace("variances", Reals{0.1F, 0.1F, 0.2F, 0.2F});
  OpCase priors = On("Input", draw.Input({1, 1, draw.Size(9), draw.Size(9)}), attrs);
  Add(priors, "Image", draw.Input({1, 1, 30, 40}));
  return priors;
}

OpCase BoxCoder(CaseDraw& draw) {
  const bool encodes = draw.Flip();
  const int priors = draw.Size(draw.elements() / 16);
  OpCase coder = On("PriorBox", draw.Input({priors, 4}),
                    {{"code_type", encodes ? "encode_center_size" : "decode_center_size"}});
  Add(coder, "TargetBox", draw.Input(encodes ? Shape{draw.Size(4), 4} : Shape{draw.Size(4), priors, 4}));
  return coder;
}

OpCase YoloBox(CaseDraw& draw) {
  OpCase yolo = On("X", Images(draw, 16), {{"anchors", std::vector{10, 13, 16, 30}}, {"class_num", 3}});
  Add(yolo, "ImgSize", draw.Values({DType::kInt32, {yolo.inputs["X"][0].shape()[0], 2}}, 20, 90));
  return yolo;
}

OpCase Nms(CaseDraw& draw) {
  const int images = draw.Size(3);
  const int boxes = draw.Size(draw.elements() / 16);
  OpCase nms = On("BBoxes", draw.Input({images, boxes, 4}),
                  {{"score_threshold", 0.5F}, {"nms_top_k", 200}, {"keep_top_k", draw.OneOf({-1, 0, 20})}});
  Add(nms, "Scores", draw.Input({images, draw.Size(5), boxes}));
  return nms;
}

// With one element in each of `scalars`.
OpCase Quantized(CaseDraw& draw, std::initializer_list<const char*> scalars, AttributeMap attrs = {}) {
  OpCase op_case = On("X", draw.Values({DType::kFloat32, draw.ShapeOfRank(1, 3)}), std::move(attrs));
  for (const char* slot : scalars) Add(op_case, slot, Tensor::From(Reals{1.5F}, {1}));
  return op_case;
}

OpCase AbsMax(CaseDraw& draw) { return Quantized(draw, {}); }

OpCase MovingAbsMax(CaseDraw& draw) {
  return Quantized(draw, {"InScale", "InAccum", "InState"}, {{"is_test", draw.Flip()}});
}

OpCase RangeAbsMax(CaseDraw& draw) {
  OpCase range = Quantized(draw, {"InScale"}, {{"is_test", true}});
  range.outputs = {"Out", "OutScale"};
  return range;
}

OpCase WithChannelScales(CaseDraw& draw, OpCase op_case, const char* slot) {
  Add(op_case, slot, draw.Values({DType::kFloat32, {op_case.inputs["X"][0].shape()[0]}}));
  return op_case;
}

OpCase Linear(CaseDraw& draw) {
  return WithChannelScales(draw, Quantized(draw, {"InAccum", "InState"}, {{"is_test", draw.Flip()}}),
                           "Scale");
}

const CaseRegistration kCases{
    {"affine_channel", AffineChannel},
    {"bicubic_interp", [](CaseDraw& draw) { return Resize(draw, "bicubic", 2, false); }},
    {"bicubic_interp_v2", [](CaseDraw& draw) { return Resize(draw, "bicubic", 2, true); }},
    {"bilinear_interp", [](CaseDraw& draw) { return Resize(draw, "bilinear", 2, false); }},
    {"bilinear_interp_v2", [](CaseDraw& draw) { return Resize(draw, "bilinear", 2, true); }},
    {"box_coder", BoxCoder},
    {"conv2d_transpose",
     [](CaseDraw& draw) { return ConvTranspose(draw, draw.OneOf({1, 1, 2}), draw.Size(20), draw.Size(20)); }},
    {"data_norm", DataNorm},
    {"density_prior_box",
     [](CaseDraw& draw) {
       return Priors(
           draw, {{"fixed_sizes", Reals{8}}, {"fixed_ratios", Reals{1, 2}}, {"densities", std::vector{2}}});
     }},
    {"depthwise_conv2d_transpose",
     [](CaseDraw& draw) { return ConvTranspose(draw, draw.Between(1, 20), 1, draw.Between(1, 2)); }},
    {"dequantize_linear", Linear},
    {"fake_channel_wise_dequantize_max_abs",
     [](CaseDraw& draw) { return WithChannelScales(draw, AbsMax(draw), "Scales"); }},
    {"fake_channel_wise_quantize_abs_max", AbsMax},
    {"fake_channel_wise_quantize_dequantize_abs_max", AbsMax},
    {"fake_dequantize_max_abs",
     [](CaseDraw& draw) { return Quantized(draw, {"Scale"}, {{"max_range", 127.0F}}); }},
    {"fake_quantize_abs_max", AbsMax},
    {"fake_quantize_dequantize_abs_max", AbsMax},
    {"fake_quantize_dequantize_moving_average_abs_max", MovingAbsMax},
    {"fake_quantize_moving_average_abs_max", MovingAbsMax},
    {"fake_quantize_range_abs_max", RangeAbsMax},
    {"grid_sampler", GridSampler},
    {"group_norm", GroupNorm},
    {"instance_norm", [](CaseDraw& draw) { return WithScaleAndBias(draw, On("X", Images(draw, 3)), 3); }},
    {"layer_norm", LayerNorm},
    {"linear_interp", [](CaseDraw& draw) { return Resize(draw, "linear", 1, false); }},
    {"linear_interp_v2", [](CaseDraw& draw) { return Resize(draw, "linear", 1, true); }},
    {"lrn", [](CaseDraw& draw) { return On("X", Images(draw, draw.Size(9))); }},
    {"matrix_nms", Nms},
    {"max_pool2d_with_index",
     [](CaseDraw& draw) { return On("X", Images(draw, draw.Size(9)), {{"ksize", Pair(draw, 1, 2)}}); }},
    {"moving_average_abs_max_scale",
     [](CaseDraw& draw) { return Quantized(draw, {"InAccum", "InState"}, {{"is_test", draw.Flip()}}); }},
    {"multiclass_nms", Nms},
    {"multiclass_nms2", Nms},
    {"multiclass_nms3", Nms},
    {"nearest_interp", [](CaseDraw& draw) { return Resize(draw, "nearest", 2, false); }},
    {"nearest_interp_v2", [](CaseDraw& draw) { return Resize(draw, "nearest", draw.Between(2, 3), true); }},
    {"prior_box",
     [](CaseDraw& draw) { return Priors(draw, {{"min_sizes", Reals{4, 8}}, {"aspect_ratios", Reals{2}}}); }},
    {"quantize_linear", Linear},
    {"roi_align", RoiAlign},
    {"trilinear_interp", [](CaseDraw& draw) { return Resize(draw, "trilinear", 3, false); }},
    {"trilinear_interp_v2", [](CaseDraw& draw) { return Resize(draw, "trilinear", 3, true); }},
    {"yolo_box", YoloBox},
};

}  // namespace
}  // namespace scull::testing
