#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

using enum DType;

OpCase Dropout(CaseDraw& draw) {
  OpCase dropout = Unary(draw);
  dropout.attrs = {{"dropout_prob", draw.OneOf({0.0F, 0.3F, 0.6F})},
                   {"is_test", draw.Flip()},
                   {"fix_seed", true},
                   {"seed", 7},
                   {"dropout_implementation", draw.OneOf({"upscale_in_train", "downgrade_in_infer"})}};
  return dropout;
}

template <bool kEndsInOne>
OpCase Lookup(CaseDraw& draw) {
  const auto [count, rows, width] = draw.MatrixSizes();
  const TensorType ids{draw.OneOf({kInt32, kInt64}), kEndsInOne ? Shape{count, 1} : Shape{count},
                       draw.Sequences(count)};
  return {"",
          {{"W", {draw.Input({rows + 1, width})}}, {"Ids", {draw.Values(ids, 0, static_cast<int>(rows))}}},
          {{"padding_idx", draw.Between(-1, 1)}}};
}

OpCase Sqrt(CaseDraw& draw) { return {"", {{"X", {draw.PositiveInput(draw.ShapeOfRank(0, 3))}}}}; }

OpCase Swiglu(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(0, 2).Append(2 * draw.Between(0, 4));
  OpCase swiglu{.type = "", .inputs = {{"x", {draw.Input(shape)}}}, .has_second_order = false};
  if (draw.Flip()) swiglu.inputs["y"] = {draw.Input(shape)};
  return swiglu;
}

const CaseRegistration kCases{
    {"dropout", Dropout},
    {"lookup_table", Lookup<true>},
    {"lookup_table_v2", Lookup<false>},
    {"relu", Unary},
    {"softmax", AlongAnAxis},
    {"tanh", Unary},
    {"sigmoid", Unary},
    {"sign", Unary},
    {"sqrt", Sqrt},
    {"square", Unary},
    {"swiglu", Swiglu},
};

}  // namespace
}  // namespace scull::testing
