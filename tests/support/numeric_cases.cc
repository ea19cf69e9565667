// Special functions, statistics, linear algebra and losses.
#include <cmath>

#include "framework/elements.h"
#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

using enum DType;

// Replaces each element by map(element, its index).
Tensor Mapped(Tensor tensor, const std::function<Number(Number, int64_t)>& map) {
  for (int64_t i = 0; i < tensor.size(); ++i)
    StoreNumber(map(ReadElement(tensor, i), i), tensor.dtype(), tensor.bytes() + i * SizeOf(tensor.dtype()));
  return tensor;
}

Tensor Fractions(CaseDraw& draw, const Shape& shape) {
  return Mapped(draw.Input(shape), [](Number x, int64_t) { return 0.5 + 0.4 * std::tanh(x); });
}

int Axis(CaseDraw& draw, const Shape& shape) {
  return draw.Between(-std::max(shape.rank(), 1), std::max(shape.rank(), 1) - 1);
}

OpCase OfFractions(CaseDraw& draw) { return {"", {{"X", {Fractions(draw, draw.ShapeOfRank(0, 3))}}}}; }
OpCase Bessel(CaseDraw& draw) { return {"", {{"x", {draw.Input(draw.ShapeOfRank(0, 3))}}}}; }

OpCase Polygamma(CaseDraw& draw) {
  return {"", {{"x", {draw.PositiveInput(draw.ShapeOfRank(0, 3))}}}, {{"n", draw.Between(0, 2)}}};
}

OpCase Broadcasting(CaseDraw& draw, std::initializer_list<const char*> slots) {
  const Shape shape = draw.ShapeOfRank(0, 4);
  OpCase op_case;
  for (const char* slot : slots) op_case.inputs[slot] = {draw.Input(draw.Shrunk(shape))};
  return op_case;
}

OpCase Pair(CaseDraw& draw) { return Broadcasting(draw, {"X", "Y"}); }
OpCase NewerPair(CaseDraw& draw) { return Broadcasting(draw, {"x", "y"}); }
OpCase Lerp(CaseDraw& draw) { return Broadcasting(draw, {"X", "Y", "Weight"}); }

OpCase Atan2(CaseDraw& draw) {
  draw.Widen({kInt32, kInt64, kFloat32});
  OpCase angle = Broadcasting(draw, {"X1", "X2"});
  if (!IsFloat(draw.dtype())) angle.constant_inputs = {"X1", "X2"};
  return angle;
}

OpCase Shift(CaseDraw& draw) {
  OpCase shift = NewerPair(draw);
  const DType dtype = draw.OneOf({kInt8, kInt16, kInt32, kInt64});
  for (auto& [slot, tensors] : shift.inputs) tensors[0] = draw.Values({dtype, tensors[0].shape()});
  shift.attrs = {{"is_arithmetic", draw.Flip()}};
  return shift;
}

OpCase Closeness(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(0, 3);
  OpCase closeness{"", {{"Input", {draw.Input(shape)}}, {"Other", {draw.Input(shape)}}}, {{"rtol", "0.5"}}};
  if (draw.Flip()) closeness.inputs["Atol"] = {Tensor::From<double>({1.0}, {1})};
  return closeness;
}

OpCase Logcumsumexp(CaseDraw& draw) {
  OpCase scan = AlongAnAxis(draw);
  scan.attrs.insert({{"flatten", draw.Flip()}, {"exclusive", draw.Flip()}, {"reverse", draw.Flip()}});
  return scan;
}

OpCase Cumprod(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(0, 3);
  return {"",
          {{"X", {Fractions(draw, shape)}}},
          {{"dim", Axis(draw, shape)}, {"exclusive", draw.Flip()}, {"reverse", draw.Flip()}}};
}

OpCase Records(CaseDraw& draw) {
  draw.Widen({kInt32, kInt64, kFloat32});
  const Shape shape = draw.ShapeOfRank(0, 3);
  return {"", {{"x", {draw.Input(shape)}}}, {{"axis", Axis(draw, shape)}, {"dtype", draw.OneOf({2, 3})}}};
}

OpCase Dist(CaseDraw& draw) {
  OpCase dist = Pair(draw);
  dist.attrs = {{"p", draw.OneOf({1.0F, 2.0F, 3.0F})}};
  dist.has_second_order = false;
  return dist;
}

OpCase Renorm(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(1, 3);
  return {"",
          {{"X", {draw.Input(shape)}}},
          {{"axis", Axis(draw, shape)}, {"p", draw.OneOf({1.0F, 2.0F, INFINITY})}, {"max_norm", 1.5F}}};
}

OpCase ReduceAs(CaseDraw& draw) {
  draw.Widen({kBool, kInt32, kInt64, kFloat32});
  const Shape shape = draw.ShapeOfRank(0, 4);
  return {"", {{"x", {draw.Input(shape)}}, {"target", {draw.Input(draw.Shrunk(shape))}}}};
}

OpCase Trace(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(2, 4);
  return {"",
          {{"Input", {draw.Input(shape)}}},
          {{"offset", draw.Between(-3, 3)}, {"axis1", -1}, {"axis2", draw.Between(0, shape.rank() - 2)}}};
}

OpCase Histogram(CaseDraw& draw) {
  draw.Widen({kInt32, kInt64, kFloat32});
  const Shape shape = draw.ShapeOfRank(0, 3);
  OpCase histogram{"",
                   {{"X", {draw.Input(shape)}}},
                   {{"bins", draw.Between(1, 9)}, {"max", draw.Between(0, 2)}, {"density", draw.Flip()}}};
  if (draw.Flip()) histogram.inputs["Weight"] = {draw.PositiveInput(shape)};
  return histogram;
}

OpCase Bincount(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(1, 1);
  OpCase bincount{"", {{"X", {draw.Values({kInt64, shape}, 0, 9)}}}, {{"minlength", draw.Between(0, 12)}}};
  if (draw.Flip()) bincount.inputs["Weights"] = {draw.Input(shape)};
  return bincount;
}

OpCase Addmm(CaseDraw& draw) {
  const auto [rows, depth, columns] = draw.MatrixSizes();
  return {"",
          {{"Input", {draw.Input(draw.Shrunk({rows, columns}))}},
           {"X", {draw.Input({rows, depth})}},
           {"Y", {draw.Input({depth, columns})}}},
          {{"Alpha", 0.5F}, {"Beta", draw.OneOf({1.0F, -2.0F})}}};
}

OpCase Mv(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(2, 2);
  return {"", {{"X", {draw.Input(shape)}}, {"Vec", {draw.Input({shape[1]})}}}};
}

OpCase MultiDot(CaseDraw& draw) {
  const auto [rows, depth, columns] = draw.MatrixSizes();
  return {"",
          {{"X",
            {draw.Input(draw.OneOf<Shape>({{rows}, {2, rows}})), draw.Input({rows, depth}),
             draw.Input(draw.OneOf<Shape>({{depth}, {depth, columns}}))}}}};
}

OpCase Cross(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(0, 2).Append(3).Append(Shape::Filled(draw.Between(0, 1), 2));
  return {"", {{"X", {draw.Input(shape)}}, {"Y", {draw.Input(shape)}}}};
}

OpCase Kron(CaseDraw& draw) {
  return {
      "",
      {{"X", {draw.Input(draw.ShapeOfRank(0, 3))}}, {"Y", {draw.Input(draw.Sizes(draw.Between(0, 3), 8))}}}};
}

// Their diagonals dominate, so they are far from singular, and their triangles positive definite.
Tensor Squares(CaseDraw& draw) {
  const int64_t size = draw.Between(0, 5);
  const Shape shape = draw.Sizes(draw.Between(0, 2), draw.elements() / 8).Append({size, size});
  return Mapped(draw.Input(shape), [=](Number x, int64_t i) {
    return std::tanh(x) / 6 + (i / size % size == i % size ? 1 : 0);
  });
}

OpCase OfSquares(CaseDraw& draw) { return {"", {{"Input", {Squares(draw)}}}}; }
OpCase MatrixPower(CaseDraw& draw) { return {"", {{"X", {Squares(draw)}}}, {{"n", draw.Between(-3, 5)}}}; }
OpCase Cholesky(CaseDraw& draw) { return {"", {{"X", {Squares(draw)}}}, {{"upper", draw.Flip()}}}; }

OpCase Systems(CaseDraw& draw) {
  const Tensor x = Squares(draw);
  const Shape sides = draw.Shrunk(x.shape().Slice(0, x.rank() - 2)).Append({x.shape().back(), 6});
  return {"", {{"X", {x}}, {"Y", {draw.Input(sides)}}}};
}

OpCase Solve(CaseDraw& draw) {
  OpCase solve = Systems(draw);
  const Shape x = solve.inputs["X"][0].shape();
  if (draw.Flip()) solve.inputs["Y"] = {draw.Input(x.Slice(draw.OneOf({0, x.rank() - 2}), x.rank() - 1))};
  solve.rank_is_foreseeable = solve.inputs["Y"][0].rank() != x.rank() - 1;
  return solve;
}

OpCase TriangularSolve(CaseDraw& draw) {
  OpCase solve = Systems(draw);
  solve.attrs = {{"upper", draw.Flip()}, {"transpose", draw.Flip()}, {"unitriangular", draw.Flip()}};
  return solve;
}

OpCase CholeskySolve(CaseDraw& draw) {
  OpCase solve = Systems(draw);
  std::swap(solve.inputs["X"], solve.inputs["Y"]);
  solve.attrs = {{"upper", draw.Flip()}};
  return solve;
}

OpCase Labelled(CaseDraw& draw, const char* scores, const char* labels, const AttributeMap& attrs = {}) {
  const Shape shape = draw.ShapeOfRank(0, 3);
  return {"", {{scores, {Fractions(draw, shape)}}, {labels, {Fractions(draw, shape)}}}, attrs};
}

OpCase BceLoss(CaseDraw& draw) { return Labelled(draw, "X", "Label"); }
OpCase HuberLoss(CaseDraw& draw) { return Labelled(draw, "X", "Y", {{"delta", 0.25F}}); }
OpCase LogLoss(CaseDraw& draw) { return Labelled(draw, "Predicted", "Labels", {{"epsilon", 0.01F}}); }

OpCase KldivLoss(CaseDraw& draw) {
  OpCase loss = Labelled(draw, "X", "Target", {{"log_target", draw.Flip()}});
  const bool has_mean = loss.inputs["X"][0].size() > 0;
  loss.attrs.emplace("reduction", has_mean ? draw.OneOf({"none", "sum", "mean", "batchmean"}) : "sum");
  return loss;
}

OpCase NllLoss(CaseDraw& draw) {
  const Shape places = draw.ShapeOfRank(1, 3);
  const int classes = draw.Between(1, 4);
  OpCase loss{"",
              {{"X", {draw.Input(Shape{places[0], classes}.Append(places.Slice(1, places.rank())))}},
               {"Label", {draw.Values({kInt64, places}, 0, classes)}}},
              {{"ignore_index", classes}, {"reduction", draw.OneOf({"none", "sum", "mean"})}}};
  if (draw.Flip()) loss.inputs["Weight"] = {draw.PositiveInput({classes})};
  return loss;
}

OpCase LabelSmooth(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(1, 3);
  OpCase smooth{"", {{"X", {draw.Input(shape)}}}, {{"epsilon", 0.1F}}};
  if (draw.Flip()) smooth.inputs["PriorDist"] = {Fractions(draw, {1, shape.back()})};
  return smooth;
}

const CaseRegistration kCases{
    {"addmm", Addmm},
    {"allclose", Closeness},
    {"atan2", Atan2},
    {"bce_loss", BceLoss},
    {"bincount", Bincount},
    {"bitwise_left_shift", Shift},
    {"bitwise_right_shift", Shift},
    {"cholesky", Cholesky},
    {"cholesky_solve", CholeskySolve},
    {"copysign", NewerPair},
    {"cross", Cross},
    {"cummax", Records},
    {"cummin", Records},
    {"cumprod", Cumprod},
    {"determinant", OfSquares},
    {"digamma", OfFractions},
    {"dist", Dist},
    {"elementwise_heaviside", Pair},
    {"equal_all", Pair},
    {"erfinv", OfFractions},
    {"gammaincc", NewerPair},
    {"histogram", Histogram},
    {"huber_loss", HuberLoss},
    {"i0", Bessel},
    {"i0e", Bessel},
    {"i1", Bessel},
    {"i1e", Bessel},
    {"inverse", OfSquares},
    {"isclose", Closeness},
    {"kldiv_loss", KldivLoss},
    {"kron", Kron},
    {"l1_norm", Unary},
    {"label_smooth", LabelSmooth},
    {"lerp", Lerp},
    {"lgamma", OfFractions},
    {"log_loss", LogLoss},
    {"logcumsumexp", Logcumsumexp},
    {"matrix_power", MatrixPower},
    {"multi_dot", MultiDot},
    {"mv", Mv},
    {"nextafter", NewerPair},
    {"nll_loss", NllLoss},
    {"polygamma", Polygamma},
    {"reduce_as", ReduceAs},
    {"renorm", Renorm},
    {"slogdeterminant", OfSquares},
    {"solve", Solve},
    {"trace", Trace},
    {"triangular_solve", TriangularSolve},
};

}  // namespace
}  // namespace scull::testing
