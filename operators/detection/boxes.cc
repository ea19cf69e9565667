#include "operators/detection/prior_boxes.h"
#include "operators/shape_rules.h"

// The ops that make boxes: priors, and what a network predicts relative to them.
namespace scull::operators {
namespace {

void CheckShape(const ShapeContext& ctx, Name slot, const Shape& shape) {
  CheckType(ctx, slot, {ctx.Input(slot).dtype(), shape});
}

// [height, width, priors, 4]
Shape PriorGrid(const ShapeContext& ctx, int64_t priors) {
  CheckRank(ctx, "Input", 4);
  CheckRank(ctx, "Image", 4);
  SCULL_CHECK(ctx.Floats("variances").size() == 4, "variances must have 4 entries, but has {}",
              ctx.Floats("variances").size());
  return ctx.Input("Input").shape().Slice(2, 4).Append({priors, 4});
}

void SetPriors(ShapeContext& ctx, const Shape& shape) {
  ctx.SetOutput("Boxes", {ctx.Input("Input").dtype(), shape});
  ctx.SetOutput("Variances", {ctx.Input("Input").dtype(), shape});
}

void InferPriorBox(ShapeContext& ctx) {
  SetPriors(ctx, PriorGrid(ctx, std::ssize(internal::ListPriors(ctx))));
}

void InferDensityPriorBox(ShapeContext& ctx) {
  const std::span<const int64_t> densities = ctx.Ints("densities");
  SCULL_CHECK(densities.size() == ctx.Floats("fixed_sizes").size(),
              "densities has {} entries, but fixed_sizes has {}", densities.size(),
              ctx.Floats("fixed_sizes").size());
  int64_t places = 0;
  for (const int64_t density : densities) {
    SCULL_CHECK(density >= 1 && density <= 1024, "densities must be from 1 to 1024, but has {}", density);
    places += density * density;
  }
  const Shape grid = PriorGrid(ctx, Shape{places, std::ssize(ctx.Floats("fixed_ratios"))}.Count());
  SetPriors(ctx, ctx.Bool("flatten_to_2d") ? Shape{grid.Count(0, 3), 4} : grid);
}

void InferBoxCoder(ShapeContext& ctx) {
  const Tensor& priors = ctx.Input("PriorBox");
  const Tensor& targets = ctx.Input("TargetBox");
  CheckType(ctx, "PriorBox", {targets.dtype(), {kUnknownSize, 4}});
  if (ctx.OptionalInput("PriorBoxVar") != nullptr) CheckType(ctx, "PriorBoxVar", priors.type());
  const size_t variances = ctx.Floats("variance").size();
  SCULL_CHECK(variances == 0 || (variances == 4 && ctx.OptionalInput("PriorBoxVar") == nullptr),
              "variance must have 4 entries, or none if there is a PriorBoxVar, but has {}", variances);
  const std::string& code = ctx.String("code_type");
  const int64_t count = priors.shape()[0];
  if (code == "encode_center_size") {
    CheckShape(ctx, "TargetBox", {kUnknownSize, 4});
    return ctx.SetOutput("OutputBox", {targets.dtype(), {targets.shape()[0], count, 4}, targets.lod()});
  }
  SCULL_CHECK(code == "decode_center_size",
              "code_type must be encode_center_size or decode_center_size, but is '{}'", code);
  const int64_t axis = ctx.Int("axis");
  SCULL_CHECK(axis == 0 || axis == 1, "axis must be 0 or 1, but is {}", axis);
  CheckShape(ctx, "TargetBox", axis == 0 ? Shape{kUnknownSize, count, 4} : Shape{count, kUnknownSize, 4});
  ctx.SetOutput("OutputBox", {targets.dtype(), targets.shape().Slice(0, 2).Append(4),
                              axis == 0 ? targets.lod() : priors.lod()});
}

void InferYoloBox(ShapeContext& ctx) {
  const int64_t sides = std::ssize(ctx.Ints("anchors"));
  SCULL_CHECK(sides > 0 && sides % 2 == 0, "anchors must hold pairs of sides, but has {} entries", sides);
  const int64_t classes = ctx.Int("class_num");
  SCULL_CHECK(classes > 0 && classes <= INT32_MAX, "class_num must be a positive int32, but is {}", classes);
  const int64_t channels = Shape{sides / 2, classes + (ctx.Bool("iou_aware") ? 6 : 5)}.Count();
  CheckShape(ctx, "X", {kUnknownSize, channels, kUnknownSize, kUnknownSize});
  const Tensor& x = ctx.Input("X");
  CheckIntegers(ctx, "ImgSize");
  CheckShape(ctx, "ImgSize", {x.shape()[0], 2});
  const int64_t boxes = Shape{sides / 2, x.shape()[2], x.shape()[3]}.Count();
  ctx.SetOutput("Boxes", {x.dtype(), {x.shape()[0], boxes, 4}});
  ctx.SetOutput("Scores", {x.dtype(), {x.shape()[0], boxes, classes}});
}

void InferAnchors(ShapeContext& ctx) {
  CheckRank(ctx, "Input", 4);
  SCULL_CHECK(ctx.Floats("variances").size() == 4, "variances must have 4 entries, but has {}",
              ctx.Floats("variances").size());
  const std::span<const double> stride = ctx.Floats("stride");
  SCULL_CHECK(stride.size() == 2 && stride[0] > 0 && stride[1] > 0, "stride must hold two positive numbers");
  const int64_t anchors = std::ssize(ctx.Floats("aspect_ratios")) * std::ssize(ctx.Floats("anchor_sizes"));
  const TensorType type{ctx.Input("Input").dtype(),
                        ctx.Input("Input").shape().Slice(2, 4).Append({anchors, 4})};
  ctx.SetOutput("Anchors", type);
  ctx.SetOutput("Variances", type);
}

void InferBoxClip(ShapeContext& ctx) {
  const Tensor& boxes = ctx.Input("Input");
  SCULL_CHECK(boxes.rank() >= 2 && Agree(boxes.shape().back(), 4),
              "Input must hold rows of boxes, but has shape {}", boxes.shape());
  CheckType(ctx, "ImInfo", {boxes.dtype(), {kUnknownSize, 3}});
  ctx.SetOutput("Output", boxes.type());
}

void DeclarePriors(OpSchema& schema) {
  schema.Input("Input", kNoNeedBuffer)
      .Input("Image", kNoNeedBuffer)
      .Output("Boxes")
      .Output("Variances", kOptional)
      .RequiredAttr("variances", AttrType::kFloats)
      .Attr("clip", true)
      .Attr("step_w", 0.0F)
      .Attr("step_h", 0.0F)
      .Attr("offset", 0.5F);
}

SCULL_REGISTER_OP(prior_box)
    .Doc(
        "Boxes [height, width, priors, 4] around each cell of the NCHW map Input, as left, top, right and "
        "bottom in fractions of Image. Each of min_sizes gives a square, a box for each other aspect ratio "
        "and with flip for its inverse, and a square of side sqrt(min_size * max_size). "
        "min_max_aspect_ratios_order puts that last one second. If a step is 0, the cells spread over Image. "
        "Variances repeats variances.")
    .With(DeclarePriors)
    .RequiredAttr("min_sizes", AttrType::kFloats)
    .Attr("max_sizes", std::vector<float>())
    .Attr("aspect_ratios", std::vector<float>())
    .Attr("flip", true)
    .Attr("min_max_aspect_ratios_order", false)
    .InferShape(InferPriorBox)
    .InPir();

SCULL_REGISTER_OP(density_prior_box)
    .Doc(
        "As prior_box, but each of fixed_sizes and fixed_ratios gives density * density boxes, spread over "
        "the cell. Even without clip, left and top are at least 0, and right and bottom at most 1.")
    .With(DeclarePriors)
    .Attr("fixed_sizes", std::vector<float>())
    .Attr("fixed_ratios", std::vector<float>())
    .Attr("densities", std::vector<int32_t>())
    .Attr("flatten_to_2d", false)
    .InferShape(InferDensityPriorBox);

SCULL_REGISTER_OP(anchor_generator)
    .Doc(
        "Anchors [height, width, anchors, 4] around each cell of the NCHW map Input, in pixels: one for each "
        "of aspect_ratios and anchor_sizes. stride is a cell's width and height. Variances repeats "
        "variances.")
    .Input("Input", kNoNeedBuffer)
    .Output("Anchors")
    .Output("Variances", kOptional)
    .RequiredAttr("anchor_sizes", AttrType::kFloats)
    .RequiredAttr("aspect_ratios", AttrType::kFloats)
    .RequiredAttr("variances", AttrType::kFloats)
    .Attr("stride", std::vector{16.0F, 16.0F})
    .Attr("offset", 0.5F)
    .InferShape(InferAnchors)
    .InPir();

SCULL_REGISTER_OP(box_clip)
    .Doc(
        "Moves the corners of the boxes Input into their images, which its LoD tells apart. A row of ImInfo "
        "is "
        "a resized image's height and width, and the scale by which it was resized. Boxes are in the "
        "original's "
        "pixels.")
    .Input("Input")
    .Input("ImInfo")
    .Output("Output")
    .InferShape(InferBoxClip)
    .InPir();

SCULL_REGISTER_OP(box_coder)
    .Doc(
        "encode_center_size gives, for each TargetBox and each PriorBox, the offset of the centre and the "
        "logarithm of the sides in units of the prior's sides, divided by PriorBoxVar or variance. "
        "decode_center_size turns such codes [N, M, 4] into boxes; the priors are the same all along `axis`. "
        "Without box_normalized, a side is 1 longer than the difference of its ends.")
    .Input("TargetBox")
    .Input("PriorBox")
    .Input("PriorBoxVar", kOptional)
    .Output("OutputBox")
    .Attr("code_type", "encode_center_size")
    .Attr("box_normalized", true)
    .Attr("axis", 0)
    .Attr("variance", std::vector<float>())
    .InferShape(InferBoxCoder)
    .InPir({.operands = {"PriorBox", "PriorBoxVar", "TargetBox"}});

SCULL_REGISTER_OP(yolo_box)
    .Doc(
        "Decodes the NCHW head of a YOLO network into Boxes, in pixels of images whose heights and widths "
        "ImgSize holds, and their Scores for each class. An anchor's channels are x, y, width, height, "
        "confidence and the classes; with iou_aware, one more for each anchor comes in front of all. A box "
        "whose confidence is below conf_thresh is all zeros, and so are its scores.")
    .Input("X")
    .Input("ImgSize")
    .Output("Boxes")
    .Output("Scores")
    .RequiredAttr("anchors", AttrType::kInts)
    .Attr("class_num", 1)
    .Attr("conf_thresh", 0.01F)
    .Attr("downsample_ratio", 32)
    .Attr("clip_bbox", true)
    .Attr("scale_x_y", 1.0F)
    .Attr("iou_aware", false)
    .Attr("iou_aware_factor", 0.5F)
    .InferShape(InferYoloBox)
    .InPir();

}  // namespace
}  // namespace scull::operators
