// The layers of video networks, and the rarer ones of images.
#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

using Ints = std::vector<int64_t>;

Ints Each(Draw& draw, int axes, int low, int high) {
  Ints entries(axes);
  for (int64_t& entry : entries) entry = draw.Between(low, high);
  return entries;
}

// With sides of at least 3.
Shape Volumes(CaseDraw& draw, int64_t channels, int axes, bool channels_last = false) {
  Shape shape{draw.Size(2)};
  if (!channels_last) shape.Append(channels);
  for (const int64_t side : draw.Sizes(axes, draw.elements() / (16 * channels) + 1))
    shape.Append(side % 40 + 3);
  return channels_last ? shape.Append(channels) : shape;
}

AttributeMap Sliding(Draw& draw, int axes) {
  return {{"strides", Each(draw, axes, 1, 2)}, {"paddings", Each(draw, axes, 0, 1)}};
}

template <bool kIsTransposed>
OpCase Conv3d(CaseDraw& draw) {
  const bool channels_last = draw.Flip();
  const int64_t groups = draw.Between(1, 2);
  const int64_t inputs = draw.Between(1, 2);
  const int64_t outputs = draw.Between(1, 3);
  Shape filter = kIsTransposed ? Shape{groups * inputs, outputs} : Shape{groups * outputs, inputs};
  for (const int64_t taps : Each(draw, 3, 1, 3)) filter.Append(taps);
  OpCase conv{"",
              {{"Input", {draw.Input(Volumes(draw, groups * inputs, 3, channels_last))}},
               {"Filter", {draw.Input(filter)}}},
              Sliding(draw, 3)};
  conv.attrs.merge(AttributeMap{{"groups", groups},
                                {"data_format", channels_last ? "NDHWC" : "NCDHW"},
                                {"padding_algorithm", draw.OneOf({"EXPLICIT", "SAME", "VALID"})}});
  return conv;
}

template <int kAxes>
OpCase Pool(CaseDraw& draw) {
  OpCase pool{"", {{"X", {draw.Input(Volumes(draw, 3, kAxes))}}}, Sliding(draw, kAxes)};
  pool.attrs.emplace("ksize", Each(draw, kAxes, 2, 3));
  return pool;
}

OpCase With(OpCase op_case, AttributeMap attrs) {
  op_case.attrs.merge(attrs);
  return op_case;
}

template <int kAxes>
OpCase FractionalPool(CaseDraw& draw) {
  Shape shape = Shape::Filled(kAxes + 2, 3);
  Ints windows = Each(draw, kAxes, 1, 2);
  // Among many windows, one starts elsewhere for the slightest shift.
  shape[kAxes + 1] = draw.Between(30, 60);
  windows.back() = draw.Between(1, 29);
  return {"",
          {{"x", {draw.Input(shape)}}},
          {{"output_size", windows},
           {"kernel_size", Each(draw, kAxes, 0, 2)},
           {"random_u", draw.OneOf({0.0F, 0.3F})}}};
}

template <int kAxes>
OpCase Unpool(CaseDraw& draw) {
  OpCase unpool = Pool<kAxes>(draw);
  // No two share a place, where the gradient would be Paddle's and not the slope.
  const Shape shape = unpool.inputs["X"][0].shape();
  const int64_t pixels = shape.Count(2, shape.rank());
  std::vector<int> places(shape.Count());
  for (int64_t i = 0; int& place : places)
    place = static_cast<int>(2 * (pixels - i++ % pixels) - draw.Between(1, 2));
  unpool.inputs["Indices"] = {Tensor::From(places, shape)};
  Ints sides(shape.begin() + 2, shape.end());
  sides[0] *= 2;
  unpool.attrs.emplace("output_size", sides);
  return unpool;
}

template <bool kHasMask>
OpCase Deformable(CaseDraw& draw) {
  const int64_t groups = draw.Between(1, 2);
  const int64_t fields = draw.Between(1, 2);
  const Shape x = Volumes(draw, 4, 2);
  OpCase conv{"",
              {{"Input", {draw.Input(x)}},
               {"Offset", {draw.Input({x[0], 6 * fields, x[2], x[3]})}},
               {"Filter", {draw.Input({groups * draw.Size(20), 4 / groups, 1, 3})}}},
              {{"paddings", Ints{0, 1}}, {"groups", groups}, {"deformable_groups", fields}}};
  if (kHasMask) conv.inputs["Mask"] = {draw.Input({x[0], 3 * fields, x[2], x[3]})};
  return conv;
}

AttributeMap Patches(const Ints& strides) {
  return {{"kernel_sizes", Ints{2, 3}},
          {"strides", strides},
          {"paddings", Ints{1, 0, 0, 2}},
          {"dilations", Ints{1, 1}}};
}

OpCase Fold(CaseDraw& draw) {
  const Ints sides = Each(draw, 2, 1, 4);
  return With(
      {"", {{"X", {draw.Input({draw.Size(2), 6 * draw.Size(2), sides[0] * sides[1]})}}}, Patches({1, 1})},
      {{"output_sizes", sides}});
}

OpCase OnImages(CaseDraw& draw, AttributeMap attrs) {
  return {"", {{"X", {draw.Input(Volumes(draw, 4, 2))}}}, std::move(attrs)};
}

OpCase TemporalShift(CaseDraw& draw) {
  const int frames = draw.Between(1, 3);
  Shape shape = Volumes(draw, 8, 2);
  shape[0] *= frames;
  return {"", {{"X", {draw.Input(shape)}}}, {{"seg_num", frames}}};
}

OpCase Correlation(CaseDraw& draw) {
  const Shape shape = Volumes(draw, 3, 2);
  return {"",
          {{"Input1", {draw.Input(shape)}}, {"Input2", {draw.Input(shape)}}},
          {{"pad_size", 2},
           {"kernel_size", draw.OneOf({1, 3})},
           {"max_displacement", 2},
           {"stride1", draw.Between(1, 2)},
           {"stride2", draw.Between(1, 2)}}};
}

OpCase Antialias(CaseDraw& draw) {
  return {"",
          {{"x", {draw.Input(Volumes(draw, 4, 2))}}},
          {{"out_h", draw.Between(1, 9)},
           {"out_w", draw.Between(1, 9)},
           {"align_corners", draw.Flip()},
           {"interp_method", draw.OneOf({"bilinear", "bicubic"})}}};
}

OpCase LpPool(CaseDraw& draw) {
  return With({"", {{"x", {draw.Input(Volumes(draw, 3, 2))}}}, Sliding(draw, 2)},
              {{"kernel_size", Each(draw, 2, 1, 3)}, {"norm_type", 2.0F}});
}

OpCase AffineGrid(CaseDraw& draw) {
  const int axes = draw.Between(2, 3);
  return {"",
          {{"Theta", {draw.Input({draw.Size(3), axes, axes + 1})}}},
          {{"output_shape", Each(draw, axes + 2, 1, 5)}, {"align_corners", draw.Flip()}}};
}

OpCase Crop(CaseDraw& draw) {
  return OnImages(draw, {{"offsets", Ints{0, 1, 0, 1}}, {"shape", Ints{-1, 2, 3, -1}}});
}

OpCase SpectralNorm(CaseDraw& draw) {
  const Ints sides = Each(draw, 3, 1, 3);
  const int axis = draw.Between(0, 1);
  OpCase norm{"",
              {{"Weight", {draw.PositiveInput({sides[0], sides[1], sides[2]})}},
               {"U", {draw.PositiveInput({sides[axis]})}},
               {"V", {draw.PositiveInput({sides[1 - axis] * sides[2]})}}},
              {{"dim", axis}, {"power_iters", draw.Between(0, 2)}}};
  norm.has_second_order = false;
  return norm;
}

OpCase Bilinear(CaseDraw& draw) {
  const int rows = draw.Size(4);
  const Ints sides = Each(draw, 3, 1, 4);
  OpCase product{"",
                 {{"X", {draw.Input({rows, sides[1]})}},
                  {"Y", {draw.Input({rows, sides[2]})}},
                  {"Weight", {draw.Input({sides[0], sides[1], sides[2]})}}}};
  if (draw.Flip()) product.inputs["Bias"] = {draw.Input({1, sides[0]})};
  return product;
}

OpCase RowConv(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(2, 3);
  return {"",
          {{"X", {draw.Input(shape, shape.rank() == 2 ? draw.Sequences(shape[0]) : Lod())}},
           {"Filter", {draw.Input({draw.Size(4), shape.back()})}}}};
}

const CaseRegistration kCases{
    {"affine_grid", AffineGrid},
    {"bilinear_tensor_product", Bilinear},
    {"conv3d", Conv3d<false>},
    {"conv3d_transpose", Conv3d<true>},
    {"correlation", Correlation},
    {"crop", Crop},
    {"crop_tensor", Crop},
    {"deformable_conv", Deformable<true>},
    {"deformable_conv_v1", Deformable<false>},
    {"fold", Fold},
    {"fractional_max_pool2d", FractionalPool<2>},
    {"fractional_max_pool3d", FractionalPool<3>},
    {"interp_antialias", Antialias},
    {"lp_pool2d", LpPool},
    {"max_pool3d_with_index", Pool<3>},
    {"maxout",
     [](CaseDraw& draw) {
       OpCase maxout = OnImages(draw, {{"groups", draw.OneOf({1, 2, 4})}});
       maxout.has_second_order = false;
       return maxout;
     }},
    {"pool3d",
     [](CaseDraw& draw) { return With(Pool<3>(draw), {{"pooling_type", draw.OneOf({"max", "avg"})}}); }},
    {"row_conv", RowConv},
    {"rrelu",
     [](CaseDraw& draw) {  // Finite differences take float64, and need slopes that repeat.
       const bool is_test = draw.Flip();
       const bool is_fixed = !is_test && draw.dtype() == DType::kFloat64;
       return OnImages(draw, {{"is_test", is_test}, {"lower", 0.25F}, {"upper", is_fixed ? 0.25F : 0.5F}});
     }},
    {"spectral_norm", SpectralNorm},
    {"temporal_shift", TemporalShift},
    {"unfold", [](CaseDraw& draw) { return OnImages(draw, Patches(Each(draw, 2, 1, 2))); }},
    {"unpool", Unpool<2>},
    {"unpool3d", Unpool<3>},
};

}  // namespace
}  // namespace scull::testing
