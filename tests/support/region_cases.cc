// The ops of two-stage detectors.
#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

using Reals = std::vector<float>;

template <bool kIsFirstVersion>
OpCase Proposals(CaseDraw& draw) {
  const int64_t count = draw.Size(2);
  const int64_t height = draw.Size(9);
  const int64_t width = draw.Size(9);
  OpCase proposals{"",
                   {{"Scores", {draw.Input({count, 2, height, width})}},
                    {"BboxDeltas", {draw.Input({count, 8, height, width})}},
                    {"Anchors", {draw.Input({height, width, 2, 4})}},
                    {"Variances", {draw.Input({height, width, 2, 4})}}},
                   {{"pre_nms_topN", draw.Size(30)},
                    {"post_nms_topN", draw.Size(9)},
                    {"nms_thresh", 0.7F},
                    {"min_size", 0.0F},
                    {"eta", 1.0F}}};
  proposals.inputs[kIsFirstVersion ? "ImInfo" : "ImShape"] = {
      draw.PositiveInput({count, kIsFirstVersion ? 3 : 2})};
  return proposals;
}

// With a sequence for each image.
Tensor Boxes(CaseDraw& draw) {
  const int64_t rows = draw.Size(draw.elements() / 16 + 1);
  return draw.Input({rows, 4}, draw.Sequences(rows));
}

int64_t CountImages(const Tensor& boxes) { return std::ssize(boxes.lod().back()) - 1; }

OpCase Distribution(CaseDraw& draw) {
  return {"",
          {{"FpnRois", {Boxes(draw)}}},
          {{"min_level", 2}, {"max_level", 3}, {"refer_level", 2}, {"refer_scale", 1}},
          {"MultiFpnRois", "MultiFpnRois", "MultiLevelRoIsNum", "MultiLevelRoIsNum", "RestoreIndex"}};
}

OpCase Collection(CaseDraw& draw) {
  const Tensor boxes = Boxes(draw);
  const Shape scores{boxes.shape()[0], 1};
  return {"",
          {{"MultiLevelRois", {boxes, draw.Values(boxes.type())}},
           {"MultiLevelScores", {draw.Input(scores), draw.Input(scores)}}},
          {{"post_nms_topN", draw.Size(20)}}};
}

OpCase RoiPool(CaseDraw& draw) {
  const Tensor boxes = Boxes(draw);
  return {"",
          {{"X", {draw.Input({CountImages(boxes), 12, draw.Between(1, 5), draw.Between(1, 5)})}},
           {"ROIs", {boxes}}},
          {{"pooled_height", 2}, {"pooled_width", 3}, {"spatial_scale", 2.0F}}};
}

OpCase PsroiPool(CaseDraw& draw) {
  OpCase pool = RoiPool(draw);
  pool.attrs.emplace("output_channels", 2);
  return pool;
}

OpCase Anchors(CaseDraw& draw) {
  return {
      "",
      {{"Input", {draw.Input(draw.ShapeOfRank(4, 4))}}},
      {{"anchor_sizes", Reals{8, 20}}, {"aspect_ratios", Reals{0.5, 1}}, {"variances", Reals{1, 1, 2, 2}}}};
}

OpCase BoxClip(CaseDraw& draw) {
  const Tensor boxes = Boxes(draw);
  return {"", {{"Input", {boxes}}, {"ImInfo", {draw.PositiveInput({CountImages(boxes), 3})}}}};
}

OpCase Match(CaseDraw& draw) {
  return {"", {{"DistMat", {Boxes(draw)}}}, {{"match_type", draw.OneOf({"bipartite", "per_prediction"})}}};
}

OpCase Broadcast(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(0, 3);
  return {"", {{"X", {draw.Input(draw.Shrunk(shape)), draw.Input(draw.Shrunk(shape))}}}, {}, {"Out", "Out"}};
}

const CaseRegistration kCases{
    {"anchor_generator", Anchors},
    {"bipartite_match", Match},
    {"box_clip", BoxClip},
    {"broadcast_tensors", Broadcast},
    {"collect_fpn_proposals", Collection},
    {"distribute_fpn_proposals", Distribution},
    {"generate_proposals", Proposals<true>},
    {"generate_proposals_v2", Proposals<false>},
    {"nms", [](CaseDraw& draw) { return OpCase{"", {{"Boxes", {Boxes(draw)}}}, {{"iou_threshold", 0.2F}}}; }},
    {"psroi_pool", PsroiPool},
    {"roi_pool", RoiPool},
};

}  // namespace
}  // namespace scull::testing
