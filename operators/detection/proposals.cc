#include "framework/elements.h"
#include "operators/shape_rules.h"

// The regions that the first stage of an R-CNN proposes, and their way through a feature pyramid.
namespace scull::operators {
namespace {

constexpr int64_t kAny = kUnknownSize;

void SetProposals(ShapeContext& ctx, Name images, int64_t columns, const Lod& lod) {
  CheckRank(ctx, "Scores", 4);
  const DType dtype = ctx.Input("Scores").dtype();
  const Shape& scores = ctx.Input("Scores").shape();
  CheckType(ctx, "BboxDeltas", {dtype, {scores[0], Shape{scores[1], 4}.Count(), scores[2], scores[3]}});
  CheckType(ctx, images, {dtype, {scores[0], kAny}});
  const int64_t given = ctx.Input(images).shape()[1];
  SCULL_CHECK(given == kAny || given >= columns, "{} must have {} columns, but has {}", images.text(),
              columns, given);
  for (const Name slot : {Name("Anchors"), Name("Variances")}) {
    CheckSameDType(ctx, "Scores", slot);
    const Shape& shape = ctx.Input(slot).shape();
    SCULL_CHECK(Agree(shape.Count(), scores.Slice(1, 4).Append(4).Count()),
                "{} must have 4 numbers for each score of an image, but has shape {} for Scores of {}",
                slot.text(), shape, scores);
  }
  ctx.SetOutput("RpnRois", {dtype, {kAny, 4}, lod});
  ctx.SetOutput("RpnRoiProbs", {dtype, {kAny, 1}, lod});
  ctx.SetOutput("RpnRoisNum", {DType::kInt32, {scores[0]}});
}

void InferDistribution(ShapeContext& ctx) {
  const DType dtype = ctx.Input("FpnRois").dtype();
  CheckType(ctx, "FpnRois", {dtype, {kAny, 4}});
  const Tensor* counts = ctx.OptionalInput("RoisNum");
  if (counts != nullptr) CheckIntegers(ctx, "RoisNum");
  SCULL_CHECK(ctx.Int("refer_scale") > 0, "refer_scale must be positive, but is {}", ctx.Int("refer_scale"));
  const size_t levels = ctx.CountOutputs("MultiFpnRois");
  SCULL_CHECK(levels > 0 && Number(levels) == Number(ctx.Int("max_level")) - ctx.Int("min_level") + 1,
              "MultiFpnRois must have a variable for each level from {} to {}, but has {}",
              ctx.Int("min_level"), ctx.Int("max_level"), levels);
  const size_t counted = ctx.CountOutputs("MultiLevelRoIsNum");
  SCULL_CHECK(counted == 0 || counted == levels,
              "MultiLevelRoIsNum must have {} variables or none, but has {}", levels, counted);
  for (size_t level = 0; level < levels; ++level) {
    ctx.SetOutput("MultiFpnRois", level, {dtype, {kAny, 4}, Lod::Unknown(1)});
    ctx.SetOutput("MultiLevelRoIsNum", level,
                  {DType::kInt32, {counts != nullptr ? counts->shape().Count() : kAny}});
  }
  ctx.SetOutput("RestoreIndex", {DType::kInt32, {ctx.Input("FpnRois").shape()[0], 1}});
}

void InferCollection(ShapeContext& ctx) {
  const auto regions = ctx.Inputs("MultiLevelRois");
  const auto scores = ctx.Inputs("MultiLevelScores");
  const auto counts = ctx.Inputs("MultiLevelRoIsNum");
  SCULL_CHECK(scores.size() == regions.size() && (counts.empty() || counts.size() == regions.size()),
              "MultiLevelRois has {} levels, but MultiLevelScores has {} and MultiLevelRoIsNum {}",
              regions.size(), scores.size(), counts.size());
  SCULL_CHECK(ctx.Int("post_nms_topN") >= 0, "post_nms_topN must not be negative, but is {}",
              ctx.Int("post_nms_topN"));
  const DType dtype = regions[0]->dtype();
  for (size_t level = 0; level < regions.size(); ++level) {
    const Shape& shape = regions[level]->shape();
    SCULL_CHECK(regions[level]->dtype() == dtype && scores[level]->dtype() == dtype &&
                    Agree(shape, {scores[level]->shape().Count(), 4}),
                "level {} must have boxes of {} with a score each, but has {} and {}", level, dtype,
                regions[level]->type(), scores[level]->type());
    SCULL_CHECK(
        counts.empty() || counts[level]->dtype() == DType::kInt32 || counts[level]->dtype() == DType::kInt64,
        "MultiLevelRoIsNum must be int32 or int64, but is {}", counts[level]->dtype());
  }
  ctx.SetOutput("FpnRois", {dtype, {kAny, 4}, Lod::Unknown(1)});
  ctx.SetOutput("RoisNum", {DType::kInt32, {kAny}});
}

void DeclareProposals(OpSchema& schema) {
  schema.Input("Anchors")
      .Input("Variances")
      .Output("RpnRois", kSizedByKernel)
      .Output("RpnRoiProbs", kOptional | kSizedByKernel)
      .Output("RpnRoisNum", kOptional | kSizedByKernel)
      .RequiredAttr("pre_nms_topN", AttrType::kInt)
      .RequiredAttr("post_nms_topN", AttrType::kInt)
      .RequiredAttr("nms_thresh", AttrType::kFloat)
      .RequiredAttr("min_size", AttrType::kFloat)
      .RequiredAttr("eta", AttrType::kFloat);
}

SCULL_REGISTER_OP(generate_proposals_v2)
    .Doc(
        "In each image, moves the Anchors [H, W, A, 4] that have the pre_nms_topN best Scores [N, A, H, W] "
        "by "
        "BboxDeltas [N, 4 * A, H, W] times Variances, and clips them to the height and width in ImShape. "
        "Boxes "
        "with a side below min_size or 1 are dropped; if none is left, one of zeros stands in. A positive "
        "nms_thresh then thins them out as in multiclass_nms, to at most post_nms_topN. A topN of 0 or less "
        "is no limit. With pixel_offset, a side is 1 longer than the difference of its ends.")
    .Input("Scores")
    .Input("BboxDeltas")
    .Input("ImShape")
    .With(DeclareProposals)
    .Attr("pixel_offset", true)
    .InferShape([](ShapeContext& ctx) { SetProposals(ctx, "ImShape", 2, {}); })
    .InPir({.name = "generate_proposals",
            .renamed = {{"pre_nms_top_n", "pre_nms_topN"}, {"post_nms_top_n", "post_nms_topN"}}});

SCULL_REGISTER_OP(generate_proposals)
    .Doc(
        "generate_proposals_v2 with pixel_offset, whose results have a sequence for each image. ImInfo also "
        "has the "
        "scale by which an image was resized, and min_size counts the original's pixels.")
    .Input("Scores")
    .Input("BboxDeltas")
    .Input("ImInfo")
    .With(DeclareProposals)
    .InferShape([](ShapeContext& ctx) { SetProposals(ctx, "ImInfo", 3, Lod::Unknown(1)); });

SCULL_REGISTER_OP(distribute_fpn_proposals)
    .Doc(
        "Deals FpnRois out to the levels from min_level to max_level: a box goes to refer_level + "
        "log2(sqrt(area) / refer_scale), rounded down. RoisNum or the LoD tells the images apart, and each "
        "level "
        "gets both. RestoreIndex is each box's row in the concatenation of the levels.")
    .Input("FpnRois")
    .Input("RoisNum", kOptional)
    .Output("MultiFpnRois", kList | kSizedByKernel)
    .Output("MultiLevelRoIsNum", kList | kOptional | kSizedByKernel)
    .Output("RestoreIndex", kOptional | kSizedByKernel)
    .RequiredAttr("min_level", AttrType::kInt)
    .RequiredAttr("max_level", AttrType::kInt)
    .RequiredAttr("refer_level", AttrType::kInt)
    .RequiredAttr("refer_scale", AttrType::kInt)
    .Attr("pixel_offset", true)
    .InferShape(InferDistribution)
    .InPir();

SCULL_REGISTER_OP(collect_fpn_proposals)
    .Doc(
        "The post_nms_topN best boxes of all levels and images together, by image and then by score. "
        "MultiLevelRoIsNum or the LoDs tell the images apart, and FpnRois gets both.")
    .Input("MultiLevelRois", kList)
    .Input("MultiLevelScores", kList)
    .Input("MultiLevelRoIsNum", kList | kOptional)
    .Output("FpnRois", kSizedByKernel)
    .Output("RoisNum", kOptional | kSizedByKernel)
    .RequiredAttr("post_nms_topN", AttrType::kInt)
    .InferShape(InferCollection)
    .InPir({.renamed = {{"post_nms_topn", "post_nms_topN"}}});

}  // namespace
}  // namespace scull::operators
