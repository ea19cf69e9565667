#include "framework/compose.h"
#include "operators/costs.h"
#include "operators/image/volumes.h"
#include "operators/shape_rules.h"

// The convolutions of volumes are those of images, whose channels take in the filter's depth.
namespace scull::operators {
namespace {

using internal::ImageAxis;
using internal::Slide;
using internal::Volumes;

// Returns the number of channels on the side that Filter's second axis is for.
int64_t CheckFilter(const ShapeContext& ctx) {
  CheckSameDType(ctx, "Input", "Filter");
  CheckRank(ctx, "Filter", 5);
  const Shape& filter = ctx.Input("Filter").shape();
  const int64_t groups = internal::InRange(ctx.Int("groups"), 1, "groups");
  SCULL_CHECK(filter[0] == kUnknownSize || filter[0] % groups == 0,
              "Filter's {} channels do not divide into {} groups", filter[0], groups);
  return Shape{groups, filter[1]}.Count();
}

void InferConv3d(ShapeContext& ctx) {
  const int64_t channels = CheckFilter(ctx);
  const Shape& filter = ctx.Input("Filter").shape();
  const Volumes volumes(ctx, "Input", 3, ctx.String("data_format"), [&](ImageAxis axis, int64_t inputs) {
    const Slide slide{
        .inputs = inputs, .taps = filter[2 + axis.index], .dilation = PositiveEntry(ctx, "dilations", axis)};
    return Fit(ctx, axis, slide, /*rounds_up=*/false);
  });
  SCULL_CHECK(Agree(volumes.channels, channels),
              "Input must have {} channels (groups {} times Filter's {}), but has {}", channels,
              ctx.Int("groups"), filter[1], volumes.channels);
  ctx.SetOutput("Output", {ctx.Input("Input").dtype(), volumes.ShapeWith(filter[0], &Slide::outputs)});
}

void InferConv3dTranspose(ShapeContext& ctx) {
  const int64_t channels = CheckFilter(ctx);
  const Shape& filter = ctx.Input("Filter").shape();
  const Volumes volumes(ctx, "Input", 3, ctx.String("data_format"), [&](ImageAxis axis, int64_t windows) {
    return FitTransposed(ctx, axis, windows, filter[2 + axis.index], /*is_size_known=*/true);
  });
  SCULL_CHECK(Agree(volumes.channels, filter[0]), "Input must have Filter's {} channels, but has {}",
              filter[0], volumes.channels);
  ctx.SetOutput("Output", {ctx.Input("Input").dtype(), volumes.ShapeWith(channels, &Slide::inputs)});
}

// Merges the axes from `first` to `last`.
Value Merge(Value x, int first, int last) {
  return Apply("flatten_contiguous_range", x, {{"start_axis", first}, {"stop_axis", last}});
}

// Splits the work into what happens along the depth, and a convolution of NHWC images.
class Layers {
 public:
  explicit Layers(Builder& b)
      : b_(b),
        channels_last_(internal::AreChannelsLast(b.String("data_format"))),
        volumes_(channels_last_ ? b["Input"] : Transpose(b["Input"], {0, 2, 3, 4, 1})),
        taps_(SizeOf(b["Filter"], 2)),
        stride_(AlongDepth("strides")),
        dilation_(Pads("SAME") ? 1 : AlongDepth("dilations")) {}

  void Convolve() {
    const auto [front, back] = Paddings();
    const Value padded = IsPadded() ? Pad(volumes_, front, back) : volumes_;
    const Value windows =
        Apply("elementwise_floordiv", Max(SizeOf(padded, 1) - Span(), 0), Size(stride_)) + 1;
    const Value layers =
        b_.Call("gather", {{"X", padded}, {"Index", Merge(ListLayers(windows), 0, 1)}}, {{"axis", 1}});
    const Value count = SizeOf(volumes_, 0);
    // A window's layers go side by side within each group of channels.
    const Value grouped = Reshape(layers, Concat({count * windows, taps_, Slice(ShapeOf(volumes_), 0, 2, 4),
                                                  Size(b_.Int("groups")), SizeOf(b_["Filter"], 1)}));
    const Value images = ConvolveImages("conv2d", Merge(Transpose(grouped, {0, 2, 3, 4, 1, 5}), 3, 5),
                                        Merge(Transpose(b_["Filter"], {0, 2, 1, 3, 4}), 1, 2), {});
    SetOutput(Reshape(images, Concat({count, windows, Slice(ShapeOf(images), 0, 1, 4)})));
  }

  void ConvolveTransposed() {
    // A pixel gives a value for each output channel and each layer of its window.
    const Value images = ConvolveImages(
        "conv2d_transpose", Merge(volumes_, 0, 1), Merge(b_["Filter"], 1, 2),
        {{"output_padding", InPlane("output_padding")}, {"output_size", InPlane("output_size")}});
    const Value count = SizeOf(volumes_, 0);
    const Value windows = SizeOf(volumes_, 1);
    const Value layer =
        Concat({Slice(ShapeOf(images), 0, 1, 3), SizeOf(b_["Filter"], 1) * Size(b_.Int("groups"))});
    const Value terms =
        Transpose(Reshape(images, Concat({count, windows, layer, taps_})), {1, 5, 0, 2, 3, 4});
    const Value depth = (windows + -1) * Size(stride_) + Span();
    const Value zeros =
        Expand(FullLike(Slice(Merge(terms, 0, 1), 0, 0, 1), 0), Concat({depth, count, layer}));
    const Value sums = b_.Call(
        "scatter_nd_add", {{"X", zeros}, {"Index", Unsqueeze(ListLayers(windows), {2})}, {"Updates", terms}});
    const auto [front, back] = Paddings();
    const Value added = b_.Ints("output_size").empty() ? Size(AlongDepth("output_padding")) - back
                                                       : Size(AlongDepth("output_size")) + front - depth;
    // Layers are added before others are cut off, which may be some of those.
    const Value whole = Pad(Transpose(sums, {1, 0, 2, 3, 4}), Max(-front, 0), Max(added, 0));
    SetOutput(Pad(whole, -Max(front, 0), -Max(-added, 0)));
  }

 private:
  bool Pads(std::string_view algorithm) const { return b_.String("padding_algorithm") == algorithm; }
  bool IsPadded() const {
    const auto [front, back] = ListedPaddings();
    return Pads("SAME") || front != 0 || back != 0;
  }

  // The shape rule refuses a list of another length.
  int64_t AlongDepth(std::string_view attribute) const {
    const std::vector<int64_t> entries = b_.Ints(attribute);
    return entries.empty() ? 0 : entries[0];
  }
  std::vector<int64_t> InPlane(std::string_view attribute) const {
    const std::vector<int64_t> entries = b_.Ints(attribute);
    return {entries.begin() + std::ssize(entries) / 3, entries.end()};
  }

  Value Size(int64_t size) const { return Sizes(b_, {size}); }
  Value Max(Value size, int64_t least) const { return Apply("elementwise_max", size, Size(least)); }
  Value Span() const { return (taps_ + -1) * Size(dilation_) + 1; }

  std::pair<int64_t, int64_t> ListedPaddings() const {
    if (!Pads("EXPLICIT")) return {0, 0};
    const std::vector<int64_t> entries = b_.Ints("paddings");
    return {AlongDepth("paddings"), entries.size() == 6 ? entries[1] : AlongDepth("paddings")};
  }

  std::pair<Value, Value> Paddings() const {
    if (!Pads("SAME")) return {Size(ListedPaddings().first), Size(ListedPaddings().second)};
    const Value behind_last_start = Apply("elementwise_mod", SizeOf(volumes_, 1) + -1, Size(stride_)) + 1;
    const Value total = Max(taps_ - behind_last_start, 0);
    const Value front = Apply("elementwise_floordiv", total, Size(2));
    return {front, total - front};
  }

  Value Pad(Value volumes, Value front, Value back) const {
    return b_.Call("pad3d", {{"X", volumes}, {"Paddings", Concat({Sizes(b_, {0, 0, 0, 0}), front, back})}},
                   {{"data_format", "NDHWC"}});
  }

  // [windows, taps]
  Value ListLayers(Value windows) const {
    const auto steps = [&](Value count, int64_t step) {
      return b_.Call("range", {{"Start", Size(0)}, {"End", count}, {"Step", Size(1)}}) * Size(step);
    };
    return Unsqueeze(steps(windows, stride_), {1}) + Unsqueeze(steps(taps_, dilation_), {0});
  }

  Value ConvolveImages(std::string_view type, Value images, Value filter, AttributeMap attrs) const {
    for (const char* name : {"strides", "paddings", "dilations"}) attrs.emplace(name, InPlane(name));
    attrs.emplace("data_format", "NHWC");
    return b_.CallAlike(type, {{"Input", images}, {"Filter", filter}}, attrs);
  }

  void SetOutput(Value volumes) const {
    b_.Set("Output", channels_last_ ? volumes : Transpose(volumes, {0, 4, 1, 2, 3}));
  }

  Builder& b_;
  bool channels_last_;
  Value volumes_;  // NDHWC.
  Value taps_;
  int64_t stride_;
  int64_t dilation_;
};

void Declare(OpSchema& schema) {
  schema.Input("Input")
      .Input("Filter")
      .Output("Output")
      .Attr("strides", std::vector{1, 1, 1})
      .Attr("paddings", std::vector{0, 0, 0})
      .Attr("padding_algorithm", "EXPLICIT")
      .Attr("dilations", std::vector{1, 1, 1})
      .Attr("groups", 1)
      .Attr("data_format", "NCDHW")
      .FixedAttr("fuse_activation", "")
      .FixedAttr("fuse_relu", false)
      .FixedAttr("fuse_residual_connection", false)
      .IgnoredAttrs({"exhaustive_search", "workspace_size_MB", "fuse_alpha", "fuse_beta"})
      .InPir();
}

SCULL_REGISTER_OP(conv3d)
    .Doc(
        "conv2d for volumes, with a Filter [M, C / groups, depth, height, width]. paddings has 3 or 6 "
        "entries, "
        "and data_format is NCDHW or NDHWC.")
    .With(Declare)
    .InferShape(InferConv3d)
    .LowersTo([](Builder& b) { Layers(b).Convolve(); })
    .Cost(CountFilterProducts);

SCULL_REGISTER_OP(conv3d_transpose)
    .Doc("conv2d_transpose for volumes, with a Filter [C, M / groups, depth, height, width].")
    .With(Declare)
    .Attr("output_padding", std::vector<int32_t>())
    .Attr("output_size", std::vector<int32_t>())
    .InferShape(InferConv3dTranspose)
    .LowersTo([](Builder& b) { Layers(b).ConvolveTransposed(); })
    .Cost([](const OpContext& ctx, const Tensor& /*out*/) {
      return CountFilterProducts(ctx, ctx.Input("Input"));
    });

}  // namespace
}  // namespace scull::operators
