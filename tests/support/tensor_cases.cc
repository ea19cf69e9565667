#include "tests/support/case_draw.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

using enum DType;

OpCase Concat(CaseDraw& draw) {
  draw.Widen({kBool, kInt8, kInt16, kFloat32, kInt64});
  Shape shape = draw.ShapeOfRank(1, 3);
  const int axis = draw.Between(-shape.rank(), shape.rank() - 1);
  const int64_t most = shape[shape.ResolveAxis(axis)] + 2;
  const bool ragged = draw.Flip();
  OpCase concat{"", {}, {{"axis", axis}}};
  for (int count = draw.Between(1, 5); count > 0; --count) {
    shape[shape.ResolveAxis(axis)] = draw.Between(0, most);
    concat.inputs["X"].push_back(draw.Input(shape, ragged ? draw.Sequences(shape[0]) : Lod()));
  }
  if (draw.Flip())
    concat = {"", {{"X", concat.inputs["X"]}, {"AxisTensor", {Tensor::From<int64_t>({axis}, {})}}}};
  return concat;
}

OpCase Expand(CaseDraw& draw) {
  draw.Widen({kBool, kInt16, kInt32, kInt64, kFloat32, kFloat64});
  const Shape target = draw.ShapeOfRank(0, 5);
  const std::vector<int64_t> sizes(target.begin(), target.end());
  OpCase expand{"", {{"X", {draw.Input(draw.Shrunk(target))}}}};
  if (draw.Flip()) {
    expand.attrs.emplace("shape", sizes);
  } else {
    expand.inputs["Shape"] = {Tensor::From(sizes, {target.rank()})};
  }
  return expand;
}

// Gives a list as an attribute, as one tensor, or as a tensor for each entry.
void SetList(CaseDraw& draw, OpCase& op_case, const Longs& list, const char* attribute, const char* whole,
             const char* entries) {
  const int source = draw.Between(0, list.empty() ? 1 : 2);
  if (source == 0) op_case.attrs.emplace(attribute, list);
  if (source == 1) op_case.inputs[whole] = {Tensor::From(list, {std::ssize(list)})};
  if (source == 2) {
    for (const int64_t entry : list) op_case.inputs[entries].push_back(Tensor::From(Longs{entry}, {}));
  }
}

OpCase Created(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(0, 3);
  OpCase created{"", {}, {{"dtype", static_cast<int>(draw.dtype())}}};
  SetList(draw, created, Longs(shape.begin(), shape.end()), "shape", "ShapeTensor", "ShapeTensorList");
  return created;
}

OpCase FillConstant(CaseDraw& draw) {
  draw.Widen({kBool, kInt16, kInt64, kFloat16, kFloat32});
  OpCase fill = Created(draw);
  fill.attrs.emplace("str_value", draw.OneOf({"", "7"}));
  if (draw.Flip()) fill.inputs["ValueTensor"] = {draw.Input({1})};
  return fill;
}

OpCase AssignValue(CaseDraw& draw) {
  const Tensor values = draw.Values({kInt64, draw.Sizes(2, 50)});
  return {"",
          {},
          {{"shape", Longs(values.shape().begin(), values.shape().end())},
           {"dtype", static_cast<int>(kInt64)},
           {"int64_values", values.ToVector<int64_t>()}}};
}

OpCase TruncatedNormal(CaseDraw& draw) {
  return {"", {}, {{"shape", std::vector{draw.Size(50), 3}}, {"dtype", static_cast<int>(draw.dtype())}}};
}

OpCase Reshape(CaseDraw& draw) {
  draw.Widen({kBool, kInt16, kInt64, kFloat32});
  const Shape shape = draw.ShapeOfRank(1, 4);
  OpCase reshape{"", {{"X", {draw.Input(shape, draw.Sequences(shape[0]))}}}, {}, {"Out"}};
  Longs target(shape.begin(), shape.end());
  std::ranges::reverse(target);
  if (shape.Count() > 0) target = draw.OneOf({target, Longs{-1}, Longs{0, -1}, Longs{-1, 1, shape.back()}});
  SetList(draw, reshape, target, "shape", "Shape", "ShapeTensor");
  return reshape;
}

OpCase Squeeze(CaseDraw& draw) {
  const Shape shape = draw.Shrunk(draw.ShapeOfRank(0, 4));
  OpCase squeeze{"", {{"X", {draw.Input(shape)}}}, {}, {"Out"}};
  SetList(draw, squeeze, draw.OneOf({Longs{}, Longs{0}, Longs{-1, 0}}), "axes", "@axes", "@axes[]");
  squeeze.rank_is_foreseeable = false;
  return squeeze;
}

OpCase Flatten(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(1, 4);
  const int start = draw.Between(0, shape.rank() - 1);
  return {"",
          {{"X", {draw.Input(shape)}}},
          {{"start_axis", start}, {"stop_axis", draw.Between(start - shape.rank(), -1)}},
          {"Out"}};
}

OpCase Unsqueeze(CaseDraw& draw) {
  OpCase unsqueeze = Unary(draw);
  unsqueeze.outputs = {"Out"};
  SetList(draw, unsqueeze, draw.OneOf({Longs{0}, Longs{-1}, Longs{1, -3, 3}}), "axes", "AxesTensor",
          "AxesTensorList");
  return unsqueeze;
}

OpCase Cast(CaseDraw& draw) {
  const DType from = draw.dtype();
  OpCase cast = Unary(draw);
  draw.Widen({kBool, kInt32, kFloat16, kFloat32, kFloat64});
  cast.attrs = {{"in_dtype", static_cast<int>(from)}, {"out_dtype", static_cast<int>(draw.dtype())}};
  if (SizeOf(draw.dtype()) < 4) cast.constant_inputs = {"X"};
  return cast;
}

OpCase Stack(CaseDraw& draw) {
  draw.Widen({kBool, kInt16, kInt64, kFloat32});
  const Shape shape = draw.ShapeOfRank(0, 3);
  OpCase stack{"", {}, {{"axis", draw.Between(-shape.rank() - 1, shape.rank())}}};
  for (int count = draw.Between(1, 4); count > 0; --count) stack.inputs["X"].push_back(draw.Input(shape));
  return stack;
}

const CaseRegistration kCases{
    {"assign", Unary},
    {"assign_value", AssignValue},
    {"cast", Cast},
    {"concat", Concat},
    {"expand_v2", Expand},
    {"fill_any_like", Unary},
    {"fill_constant", FillConstant},
    {"flatten_contiguous_range", Flatten},
    {"gaussian_random", Created},
    {"get_tensor_from_selected_rows", Unary},
    {"merge_selected_rows", Unary},
    {"reshape2", Reshape},
    {"squeeze2", Squeeze},
    {"stack", Stack},
    {"truncated_gaussian_random", TruncatedNormal},
    {"uniform_random", Created},
    {"unsqueeze2", Unsqueeze},
};

}  // namespace
}  // namespace scull::testing
