#include <cmath>

#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

Tensor Filled(CaseDraw& draw, int64_t most) {
  Shape shape = draw.Sizes(draw.Between(0, 4), most);
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = std::max<int64_t>(shape[axis], 1);
  return draw.Input(shape);
}

std::vector<int64_t> Axes(CaseDraw& draw, const Tensor& x) {
  std::vector<int64_t> axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (draw.Flip()) axes.push_back(draw.Flip() ? axis : axis - x.rank());
  }
  return axes;
}

int Axis(CaseDraw& draw, const Tensor& x) {
  return draw.Between(-std::max(x.rank(), 1), std::max(x.rank(), 1) - 1);
}

OpCase Reduce(CaseDraw& draw, const Tensor& x) {
  return {"",
          {{"X", {x}}},
          {{"dim", Axes(draw, x)}, {"keep_dim", draw.Flip()}, {"reduce_all", draw.Between(0, 5) == 0}}};
}

OpCase Extreme(CaseDraw& draw) { return Reduce(draw, Filled(draw, draw.elements())); }

OpCase Prod(CaseDraw& draw) {
  Tensor x = Filled(draw, 20);
  if (draw.Flip()) std::fill_n(x.bytes(), SizeOf(x.dtype()), std::byte{0});
  return Reduce(draw, x);
}

OpCase Quantified(CaseDraw& draw) {
  return Reduce(draw, draw.Values({DType::kBool, draw.ShapeOfRank(0, 4)}, 0, 1));
}

OpCase Logsumexp(CaseDraw& draw) {
  const Tensor x = Filled(draw, draw.elements());
  return {"", {{"X", {x}}}, {{"axis", Axes(draw, x)}, {"keepdim", draw.Flip()}}};
}

OpCase PNorm(CaseDraw& draw) {
  const Tensor x = Filled(draw, draw.elements());
  return {"",
          {{"X", {x}}},
          {{"axis", Axis(draw, x)},
           {"porder", draw.OneOf({1.0F, 2.0F, 2.5F, INFINITY, -INFINITY})},
           {"keepdim", draw.Flip()},
           {"asvector", draw.Flip()}}};
}

OpCase Norm(CaseDraw& draw) {
  OpCase norm = AlongAnAxis(draw);
  norm.attrs.emplace("epsilon", 0.01F);
  return norm;
}

OpCase Positions(CaseDraw& draw) {
  draw.Widen({DType::kUInt8, DType::kInt64, DType::kFloat32});
  const Tensor x = Filled(draw, draw.elements());
  OpCase positions{"",
                   {{"X", {x}}},
                   {{"axis", Axis(draw, x)},
                    {"keepdims", draw.Flip()},
                    {"flatten", draw.Flip()},
                    {"dtype", draw.OneOf({-1, 2, 3})}}};
  if (draw.Flip()) positions.inputs["@axis"] = {Tensor::From<int64_t>({Axis(draw, x)}, {1})};
  return positions;
}

OpCase Cumsum(CaseDraw& draw) {
  OpCase cumsum = AlongAnAxis(draw);
  cumsum.attrs.insert({{"flatten", draw.Flip()}, {"exclusive", draw.Flip()}, {"reverse", draw.Flip()}});
  return cumsum;
}

OpCase SigmoidLoss(CaseDraw& draw) {
  OpCase loss = Unary(draw);
  loss.inputs["Label"] = {draw.Input(loss.inputs["X"][0].shape())};
  loss.attrs = {{"normalize", draw.Flip()}};
  return loss;
}

const CaseRegistration kCases{
    {"arg_max", Positions},
    {"arg_min", Positions},
    {"cumsum", Cumsum},
    {"log_softmax", AlongAnAxis},
    {"logsumexp", Logsumexp},
    {"norm", Norm},
    {"p_norm", PNorm},
    {"reduce_all", Quantified},
    {"reduce_amax", Extreme},
    {"reduce_amin", Extreme},
    {"reduce_any", Quantified},
    {"reduce_max", Extreme},
    {"reduce_min", Extreme},
    {"reduce_prod", Prod},
    {"sigmoid_cross_entropy_with_logits", SigmoidLoss},
};

}  // namespace
}  // namespace scull::testing
