#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

using enum DType;

OpCase Scale(CaseDraw& draw) {
  OpCase scale = Unary(draw);
  scale.attrs = {{"scale", -1.5F}, {"bias", 3.0F}, {"bias_after_scale", draw.Flip()}};
  if (draw.Flip()) scale.inputs["ScaleTensor"] = {draw.Input({1})};
  return scale;
}

OpCase Add(CaseDraw& draw) {
  draw.Widen({kInt32, kInt64, kFloat32, kFloat64});
  const Shape shape = draw.ShapeOfRank(0, 4);
  if (draw.Flip())
    return {"", {{"X", {draw.Input(draw.Shrunk(shape))}}, {"Y", {draw.Input(draw.Shrunk(shape))}}}};
  const int axis = draw.Between(0, shape.rank());
  return {
      "",
      {{"X", {draw.Input(shape)}}, {"Y", {draw.Input(shape.Slice(axis, draw.Between(axis, shape.rank())))}}},
      {{"axis", axis}}};
}

OpCase Sum(CaseDraw& draw) {
  draw.Widen({kInt32, kInt64, kFloat32, kFloat64});
  const Shape shape = draw.ShapeOfRank(0, 2);
  OpCase sum;
  for (int count = draw.Between(1, 4); count > 0; --count) sum.inputs["X"].push_back(draw.Input(shape));
  return sum;
}

OpCase Mul(CaseDraw& draw) {
  const auto [rows, depth, columns] = draw.MatrixSizes();
  if (draw.Flip())
    return {"",
            {{"X", {draw.Input({rows, depth, 2}, draw.Sequences(rows))}},
             {"Y", {draw.Input({2 * depth, columns})}}}};
  return {"",
          {{"X", {draw.Input({2, rows, depth})}}, {"Y", {draw.Input({1, depth, columns})}}},
          {{"x_num_col_dims", 2}, {"y_num_col_dims", 2}}};
}

OpCase Matmul(CaseDraw& draw) {
  const auto [rows, depth, columns] = draw.MatrixSizes();
  const Shape batch = draw.Sizes(draw.Between(0, 2), 6);
  const auto operand = [&](int64_t first, int64_t second, bool transposed, int64_t length) {
    if (draw.Between(0, 5) == 0) return draw.Input({length});
    return draw.Input(draw.Shrunk(batch).Append(transposed ? Shape{second, first} : Shape{first, second}));
  };
  const bool trans_x = draw.Flip();
  const bool trans_y = draw.Flip();
  return {"",
          {{"X", {operand(rows, depth, trans_x, depth)}}, {"Y", {operand(depth, columns, trans_y, depth)}}},
          {{"trans_x", trans_x}, {"trans_y", trans_y}}};
}

OpCase OldMatmul(CaseDraw& draw) {
  const auto [rows, depth, columns] = draw.MatrixSizes();
  const Shape batch = draw.Sizes(draw.Between(0, 2), 6);
  OpCase matmul{"", {}, {{"alpha", draw.OneOf({1.0F, -0.5F})}}};
  for (const auto& [slot, matrix] : {std::pair{"X", Shape{rows, depth}}, {"Y", Shape{depth, columns}}}) {
    const bool is_vector = draw.Between(0, 5) == 0;
    const bool transposed = !is_vector && draw.Flip();
    const Shape stack =
        (draw.Flip() ? Shape(batch) : Shape()).Append(transposed ? Shape{matrix[1], matrix[0]} : matrix);
    matmul.inputs[slot] = {draw.Input(is_vector ? Shape{depth} : stack)};
    matmul.attrs.emplace(Format("transpose_{}", slot), transposed);
  }
  return matmul;
}

OpCase Bmm(CaseDraw& draw) {
  const auto [rows, depth, columns] = draw.MatrixSizes();
  const int64_t batch = draw.Size(4);
  return {"", {{"X", {draw.Input({batch, rows, depth})}}, {"Y", {draw.Input({batch, depth, columns})}}}};
}

OpCase Dot(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(1, 2);
  return {"", {{"X", {draw.Input(shape)}}, {"Y", {draw.Input(shape)}}}};
}

// Integers have no gradient here.
OpCase Binary(CaseDraw& draw) {
  OpCase binary = Add(draw);
  if (!IsFloat(draw.dtype())) binary.constant_inputs = {"X", "Y"};
  return binary;
}

OpCase Divide(CaseDraw& draw) {
  OpCase divide = Binary(draw);
  divide.inputs["Y"] = {draw.PositiveInput(divide.inputs["Y"][0].shape())};
  return divide;
}

// Terms of one sign cannot cancel, which would leave nothing to measure a rounding error against.
OpCase Positive(CaseDraw& draw) { return {"", {{"X", {draw.PositiveInput(draw.ShapeOfRank(0, 4))}}}}; }

OpCase Averaged(CaseDraw& draw) {
  Shape shape = draw.ShapeOfRank(0, 4);
  for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = std::max<int64_t>(shape[axis], 1);
  return {"", {{"X", {draw.PositiveInput(shape)}}}};
}

template <CaseFunction kOperand>
OpCase Reduce(CaseDraw& draw) {
  OpCase reduce = kOperand(draw);
  const int rank = reduce.inputs["X"][0].rank();
  std::vector<int64_t> axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (draw.Flip()) axes.push_back(draw.Flip() ? axis : axis - rank);
  }
  reduce.attrs = {{"keep_dim", draw.Flip()}, {"reduce_all", draw.Between(0, 5) == 0}};
  if (draw.Flip()) {
    reduce.attrs.emplace("dim", axes);
  } else {
    reduce.inputs["@dim"] = {Tensor::From(axes, {std::ssize(axes)})};
  }
  return reduce;
}

OpCase ReduceSum(CaseDraw& draw) {
  draw.Widen({kInt32, kInt64, kFloat32, kFloat64});
  return Reduce<Positive>(draw);
}

OpCase Clip(CaseDraw& draw) {
  OpCase clip = Unary(draw);
  clip.attrs = {{"min", -0.5F}, {"max", 1.0F}};
  if (draw.Flip()) clip.inputs["Max"] = {draw.PositiveInput({1})};
  return clip;
}

OpCase ClipByNorm(CaseDraw& draw) {
  OpCase clip = Unary(draw);
  clip.attrs = {{"max_norm", 3.0F}};
  return clip;
}

OpCase Increment(CaseDraw& draw) {
  draw.Widen({kInt32, kInt64, kFloat32, kFloat64});
  return {"", {{"X", {draw.Input({1})}}}, {{"step", 2.0F}}};
}

const CaseRegistration kCases{
    {"clip", Clip},
    {"clip_by_norm", ClipByNorm},
    {"elementwise_add", Add},
    {"bmm", Bmm},
    {"dot", Dot},
    {"matmul", OldMatmul},
    {"matmul_v2", Matmul},
    {"mul", Mul},
    {"scale", Scale},
    {"sum", Sum},
    {"elementwise_div", Divide},
    {"elementwise_max", Binary},
    {"elementwise_min", Binary},
    {"elementwise_mul", Binary},
    {"elementwise_sub", Binary},
    {"increment", Increment},
    {"mean", Averaged},
    {"reduce_mean", Reduce<Averaged>},
    {"reduce_sum", ReduceSum},
    {"squared_l2_norm", Unary},
};

}  // namespace
}  // namespace scull::testing
