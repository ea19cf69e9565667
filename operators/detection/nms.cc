#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

constexpr int64_t kAny = kUnknownSize;

void CheckBatch(const ShapeContext& ctx, int64_t coordinates) {
  CheckRank(ctx, "Scores", 3);
  const Tensor& scores = ctx.Input("Scores");
  CheckType(ctx, "BBoxes", {scores.dtype(), {scores.shape()[0], scores.shape()[2], coordinates}});
}

// Of one box or polygon.
int64_t CountCoordinates(const ShapeContext& ctx) {
  const Shape& shape = ctx.Input("BBoxes").shape();
  const int64_t count = shape.rank() > 0 ? shape.back() : kAny;
  SCULL_CHECK(count == kAny || count == 4 || count == 8 || count == 16 || count == 24 || count == 32,
              "BBoxes must have 4, 8, 16, 24 or 32 numbers for each box, but has shape {}", shape);
  return count;
}

// Returns the number of images.
int64_t CheckBatchOrRegions(const ShapeContext& ctx, const Tensor* counts) {
  const Tensor& scores = ctx.Input("Scores");
  if (scores.rank() != 2) {
    CheckBatch(ctx, CountCoordinates(ctx));
    return scores.shape()[0];
  }
  CheckType(ctx, "BBoxes", {scores.dtype(), Shape(scores.shape()).Append(4)});
  if (counts == nullptr) return kAny;
  CheckIntegers(ctx, "RoisNum");
  return counts->shape().Count();
}

void InferNms(ShapeContext& ctx) {
  CheckBatchOrRegions(ctx, nullptr);
  ctx.SetOutput("Out", {ctx.Input("BBoxes").dtype(), {kAny, kAny}, Lod::Unknown(1)});
}

void SetDetections(ShapeContext& ctx, const Lod& lod) {
  const int64_t coordinates = CountCoordinates(ctx);
  ctx.SetOutput("Out",
                {ctx.Input("BBoxes").dtype(), {kAny, coordinates == kAny ? kAny : 2 + coordinates}, lod});
  ctx.SetOutput("Index", {DType::kInt32, {kAny, 1}, lod});
}

void InferNms2(ShapeContext& ctx) {
  CheckBatchOrRegions(ctx, nullptr);
  SetDetections(ctx, Lod::Unknown(1));
}

void InferNms3(ShapeContext& ctx) {
  ctx.SetOutput("NmsRoisNum", {DType::kInt32, {CheckBatchOrRegions(ctx, ctx.OptionalInput("RoisNum"))}});
  SetDetections(ctx, {});
}

void InferMatrixNms(ShapeContext& ctx) {
  CheckBatch(ctx, 4);
  ctx.SetOutput("RoisNum", {DType::kInt32, {ctx.Input("Scores").shape()[0]}});
  SetDetections(ctx, {});
}

void DeclareSelection(OpSchema& schema) {
  schema.Input("BBoxes")
      .Input("Scores")
      .Output("Out", kSizedByKernel)
      .RequiredAttr("score_threshold", AttrType::kFloat)
      .RequiredAttr("nms_top_k", AttrType::kInt)
      .RequiredAttr("keep_top_k", AttrType::kInt)
      .Attr("background_label", 0)
      .Attr("normalized", true);
}

void DeclareGreedy(OpSchema& schema) {
  schema.With(DeclareSelection).Attr("nms_threshold", 0.3F).Attr("nms_eta", 1.0F);
}

SCULL_REGISTER_OP(nms)
    .Doc(
        "The positions of the Boxes [M, 4] that stay, if each is dropped whose IoU with an earlier one that "
        "was "
        "kept exceeds iou_threshold.")
    .Input("Boxes")
    .Output("KeepBoxesIdxs", kSizedByKernel)
    .Attr("iou_threshold", 1.0F)
    .InferShape([](ShapeContext& ctx) {
      CheckType(ctx, "Boxes", {ctx.Input("Boxes").dtype(), {kAny, 4}});
      ctx.SetOutput("KeepBoxesIdxs", {DType::kInt64, {kAny}});
    })
    .InPir({.renamed = {{"threshold", "iou_threshold"}}});

SCULL_REGISTER_OP(multiclass_nms)
    .Doc(
        "Non-maximum suppression of BBoxes [N, M, 4] with Scores [N, C, M], or of BBoxes [M, C, 4] with "
        "Scores [M, C], whose LoD tells the images apart. In each class but the background, of the nms_top_k "
        "best above score_threshold, a box is dropped if its IoU with a better one that was kept exceeds "
        "nms_threshold. While above 0.5, that shrinks by nms_eta with each box kept. An image's keep_top_k "
        "best are rows of Out, by class: label, score and box. A negative top_k is no limit. Out has a "
        "sequence for each image, but is [[-1]] if no image has a box. With Scores of rank 3, a box may also "
        "be a polygon "
        "of 4, 8, 12 or 16 corners, each an x and a y.")
    .With(DeclareGreedy)
    .InferShape(InferNms);

SCULL_REGISTER_OP(multiclass_nms2)
    .Doc(
        "multiclass_nms, with each box's position among all of BBoxes as Index. Without boxes, Out has no "
        "rows.")
    .With(DeclareGreedy)
    .Output("Index", kOptional | kSizedByKernel)
    .InferShape(InferNms2);

SCULL_REGISTER_OP(multiclass_nms3)
    .Doc(
        "multiclass_nms2, with RoisNum and NmsRoisNum, the numbers of rows for each image, in place of LoDs.")
    .With(DeclareGreedy)
    .Input("RoisNum", kOptional)
    .Output("Index", kOptional | kSizedByKernel)
    .Output("NmsRoisNum", kOptional | kSizedByKernel)
    .InferShape(InferNms3)
    .InPir();

SCULL_REGISTER_OP(matrix_nms)
    .Doc(
        "As multiclass_nms3 for Scores [N, C, M], but overlaps with better boxes lower a score, linearly or "
        "by a Gaussian, and the boxes that stay above post_threshold are kept. An image's rows go by score.")
    .With(DeclareSelection)
    .Output("Index", kOptional | kSizedByKernel)
    .Output("RoisNum", kOptional | kSizedByKernel)
    .Attr("post_threshold", 0.0F)
    .Attr("use_gaussian", false)
    .Attr("gaussian_sigma", 2.0F)
    .InferShape(InferMatrixNms)
    .InPir();

}  // namespace
}  // namespace scull::operators
