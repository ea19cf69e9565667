#include <utility>

#include "tests/support/case_draw.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

using enum DType;

Shape ScoresShape(CaseDraw& draw, int axis_from_end) {
  Shape shape = draw.ShapeOfRank(axis_from_end, 3);
  ++shape[shape.rank() - axis_from_end];
  return shape;
}

Tensor HardLabels(CaseDraw& draw, Shape shape, int axis) {
  const auto classes = static_cast<int>(std::exchange(shape[shape.ResolveAxis(axis)], 1));
  return draw.Values({draw.OneOf({kInt32, kInt64}), shape}, 0, classes - 1);
}

Tensor SoftLabels(CaseDraw& draw, const Shape& shape, int axis) {
  const Trial softmax = MakeTrial({"softmax", {{"X", {draw.Input(shape)}}}, {{"axis", axis}}});
  return RunOnce(softmax.model, softmax.feeds).at("out");
}

OpCase WithSoftmax(CaseDraw& draw) {
  const int axis = -draw.Between(1, 3);
  const Shape shape = ScoresShape(draw, -axis);
  const bool soft = draw.Flip();
  return {"",
          {{"Logits", {draw.PositiveInput(shape, draw.Sequences(shape[0]))}},
           {"Label", {soft ? SoftLabels(draw, shape, axis) : HardLabels(draw, shape, axis)}}},
          {{"axis", axis},
           {"soft_label", soft},
           {"use_softmax", draw.Flip()},
           {"ignore_index", draw.Between(-1, 1)}}};
}

OpCase CrossEntropy2(CaseDraw& draw) {
  const Shape shape = ScoresShape(draw, 1);
  return {"",
          {{"X", {draw.PositiveInput(shape, draw.Sequences(shape[0]))}},
           {"Label", {HardLabels(draw, shape, -1)}}},
          {{"ignore_index", draw.Between(-1, 1)}},
          {"Y", "MatchX"}};
}

OpCase CrossEntropy(CaseDraw& draw) {
  OpCase entropy = CrossEntropy2(draw);
  entropy.outputs = {};
  if (draw.Flip()) {
    entropy.inputs["Label"] = {SoftLabels(draw, entropy.inputs["X"][0].shape(), -1)};
    entropy.attrs.emplace("soft_label", true);
  }
  return entropy;
}

OpCase Accuracy(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(2, 2);
  return {"",
          {{"Out", {draw.Input(shape)}},
           {"Indices", {draw.Values({kInt64, shape}, 0, 9)}},
           {"Label", {draw.Values({kInt64, {shape[0], 1}}, 0, 9)}}}};
}

const CaseRegistration kCases{
    {"accuracy", Accuracy},
    {"cross_entropy", CrossEntropy},
    {"cross_entropy2", CrossEntropy2},
    {"softmax_with_cross_entropy", WithSoftmax},
};

}  // namespace
}  // namespace scull::testing
