#include "operators/tensor/diagonal_shape.h"
#include "tests/support/case_draw.h"

namespace scull::testing {
namespace {

using enum DType;

int Code(DType dtype) { return static_cast<int>(dtype); }

Tensor Indices(CaseDraw& draw, const Shape& shape, int64_t size) {
  return draw.Values({draw.OneOf({kInt32, kInt64}), shape}, 0, static_cast<int>(size - 1));
}

Shape WithSize(Shape shape, int axis, int64_t size) {
  shape[shape.ResolveAxis(axis)] = size;
  return shape;
}

// An axis that is not empty, of a shape that may be.
int GrowAnAxis(CaseDraw& draw, Shape& shape) {
  const int axis = draw.Between(-shape.rank(), shape.rank() - 1);
  ++shape[shape.ResolveAxis(axis)];
  return axis;
}

OpCase IndexPut(CaseDraw& draw) {
  draw.Widen({kBool, kInt32, kInt64, kFloat32, kFloat64});
  Shape shape = draw.ShapeOfRank(1, 3);
  ++shape[0];
  const Tensor index =
      draw.Flip() ? draw.Values({kBool, {shape[0]}}, 0, 1) : Indices(draw, {draw.Between(0, 3), 2}, shape[0]);
  const Tensor value = draw.Input(draw.Shrunk(shape.Slice(1, shape.rank())));
  return {"",
          {{"x", {draw.Input(shape)}}, {"indices", {index}}, {"value", {value}}},
          {{"accumulate", draw.Flip()}}};
}

OpCase PutAlongAxis(CaseDraw& draw) {
  draw.Widen({kUInt8, kInt32, kInt64, kFloat32, kFloat64});
  Shape shape = draw.ShapeOfRank(1, 3);
  const int axis = GrowAnAxis(draw, shape);
  const Shape places = WithSize(shape, axis, draw.Between(0, 3));
  return {"",
          {{"Input", {draw.Input(shape)}},
           {"Index", {Indices(draw, places, shape[shape.ResolveAxis(axis)])}},
           {"Value", {draw.Input(WithSize(shape, axis, 3))}}},
          {{"Axis", axis},
           {"Reduce", draw.OneOf({"assign", "add", "mul", "mean", "amax", "amin"})},
           {"Include_self", draw.Flip()}}};
}

OpCase IndexAdd(CaseDraw& draw) {
  Shape shape = draw.ShapeOfRank(1, 3);
  const int axis = GrowAnAxis(draw, shape);
  const int count = draw.Between(0, 4);
  return {"",
          {{"X", {draw.Input(shape)}},
           {"Index", {Indices(draw, {count}, shape[shape.ResolveAxis(axis)])}},
           {"AddValue", {draw.Input(WithSize(shape, axis, count))}}},
          {{"axis", axis}}};
}

OpCase RepeatInterleave(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(1, 3);
  const int axis = draw.Between(0, shape.rank() - 1);
  OpCase repeat{"", {{"X", {draw.Input(shape)}}}, {{"dim", axis}, {"Repeats", draw.Between(0, 3)}}};
  if (draw.Flip()) repeat.inputs["RepeatsTensor"] = {Indices(draw, {draw.Flip() ? 1 : shape[axis]}, 4)};
  return repeat;
}

OpCase Multiplex(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(1, 3);
  return {"", {{"X", {draw.Input(shape), draw.Input(shape)}}, {"Ids", {Indices(draw, {shape[0], 1}, 2)}}}};
}

OpCase Reverse(CaseDraw& draw) {
  return {"", {{"X", {draw.Input(draw.ShapeOfRank(1, 3))}}}, {{"axis", std::vector{draw.Between(-1, 0)}}}};
}

OpCase ShardIndex(CaseDraw& draw) {
  return {"",
          {{"X", {Indices(draw, draw.ShapeOfRank(0, 2), 20)}}},
          {{"index_num", 20}, {"nshards", 3}, {"shard_id", draw.Between(0, 2)}}};
}

OpCase TakeDiagonals(CaseDraw& draw) {
  return {"",
          {{"Input", {draw.Input(draw.ShapeOfRank(2, 4))}}},
          {{"offset", draw.Between(-2, 2)}, {"axis1", -1}, {"axis2", 0}}};
}

OpCase DiagEmbed(CaseDraw& draw) {
  return {"",
          {{"Input", {draw.Input(draw.Sizes(draw.Between(1, 3), 30))}}},
          {{"offset", draw.Between(-2, 2)}, {"dim1", draw.OneOf({0, -2})}}};
}

OpCase Diag(CaseDraw& draw) {
  return {"",
          {{"X", {draw.Input(draw.Sizes(draw.Between(0, 2), 30))}}},
          {{"offset", draw.Between(-2, 2)}, {"padding_value", 0.5}}};
}

OpCase FillDiagonal(CaseDraw& draw) {
  return {"",
          {{"X", {draw.Input(draw.Flip() ? draw.ShapeOfRank(2, 2) : Shape::Filled(3, draw.Between(0, 3)))}}},
          {{"offset", draw.Between(-2, 2)}, {"value", 0.5}, {"wrap", draw.Flip()}}};
}

OpCase FillDiagonalTensor(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(2, 4);
  const int offset = draw.Between(-2, 2);
  return {"",
          {{"X", {draw.Input(shape)}}, {"Y", {draw.Input(Diagonal(shape, offset, -1, 0).shape)}}},
          {{"offset", offset}, {"dim1", -1}, {"dim2", 0}}};
}

template <bool kIsLower>
OpCase TriangleIndices(CaseDraw& draw) {
  return {"",
          {},
          {{kIsLower ? "rows" : "row", draw.Between(0, 6)},
           {kIsLower ? "cols" : "col", draw.Between(0, 6)},
           {"offset", draw.Between(-3, 3)}}};
}

OpCase Logspace(CaseDraw& draw) {
  return {"",
          {{"Start", {draw.Input({1})}},
           {"Stop", {draw.Input({})}},
           {"Num", {Tensor::From<int32_t>({draw.Between(1, 9)}, {1})}},
           {"Base", {draw.PositiveInput({1})}}},
          {{"dtype", Code(draw.dtype())}}};
}

OpCase ViewDType(CaseDraw& draw) {
  return {
      "", {{"input", {draw.Input(draw.ShapeOfRank(1, 3))}}}, {{"dtype", Code(draw.OneOf({kUInt8, kInt32}))}}};
}

OpCase Unique(CaseDraw& draw) {
  draw.Widen({kInt32, kInt64, kFloat32, kFloat64});
  return {"", {{"X", {draw.Input(draw.ShapeOfRank(1, 3))}}}, {{"dtype", Code(draw.OneOf({kInt32, kInt64}))}}};
}

OpCase UniqueSlices(CaseDraw& draw) {
  OpCase unique = Unique(draw);
  unique.attrs.emplace("axis", std::vector(draw.Between(0, 1), draw.Between(-1, 0)));
  return unique;
}

OpCase Searchsorted(CaseDraw& draw) {
  return {"",
          {{"SortedSequence", {Tensor::From<float>({-1, 0, 0, 2}, {4})}},
           {"Values", {draw.Input(draw.ShapeOfRank(0, 3))}}},
          {{"right", draw.Flip()}, {"out_int32", draw.Flip()}}};
}

OpCase ChoiceInLanes(CaseDraw& draw) {
  draw.Widen({kInt32, kInt64, kFloat32, kFloat64});
  Shape shape = draw.ShapeOfRank(1, 3);
  const int axis = GrowAnAxis(draw, shape);
  return {"", {{"X", {draw.Input(shape)}}}, {{"axis", axis}, {"keepdim", draw.Flip()}}};
}

template <bool kSkipsNan>
OpCase Median(CaseDraw& draw) {
  return {"",
          {{kSkipsNan ? "X" : "x", {draw.Input(draw.ShapeOfRank(0, 3))}}},
          {{"axis", std::vector(draw.Between(0, 1), draw.Between(-1, 0))},
           {"keepdim", draw.Flip()},
           {"mode", draw.OneOf({"avg", "min"})}}};
}

const char* Pooling(CaseDraw& draw) { return draw.OneOf({"SUM", "MEAN", "MAX", "MIN"}); }

template <bool kHasEdgeFeatures>
OpCase SendRecv(CaseDraw& draw) {
  draw.Widen({kInt32, kInt64, kFloat32, kFloat64});
  Shape shape = draw.ShapeOfRank(1, 3);
  const int64_t nodes = ++shape[0];
  const int64_t edges = draw.Between(0, std::min<int64_t>(3, nodes) * nodes);
  // No edge comes twice. Both would get a maximum's gradient, as in Paddle, which is not the slope.
  std::vector<int> sources(edges);
  std::vector<int> targets(edges);
  for (int64_t i = 0; i < edges; ++i) {
    sources[i] = static_cast<int>(i % nodes);
    targets[i] = i < nodes ? draw.Between(0, nodes - 1) : static_cast<int>((targets[i - nodes] + 1) % nodes);
  }
  OpCase send{"",
              {{"X", {draw.Input(shape)}},
               {"Src_index", {Tensor::From(sources, {edges})}},
               {"Dst_index", {Tensor::From(std::vector<int64_t>(targets.begin(), targets.end()), {edges})}}},
              {{"reduce_op", Pooling(draw)}}};
  if (draw.Flip()) send.inputs["Out_size"] = {Tensor::From<int64_t>({shape[0] + 1}, {})};
  if (kHasEdgeFeatures) {
    send.inputs["Y"] = {draw.Input(Shape{edges}.Append(draw.Shrunk(shape.Slice(1, shape.rank()))))};
    send.attrs.emplace("message_op", draw.OneOf({"ADD", "MUL"}));
  }
  if (!IsFloat(draw.dtype())) send.constant_inputs = {"X", "Y"};
  return send;
}

OpCase SendUv(CaseDraw& draw) {
  const Shape features = draw.ShapeOfRank(0, 2);
  const auto rows = [&](int64_t count) { return draw.Input(Shape{count}.Append(draw.Shrunk(features))); };
  const int edges = draw.Between(0, 5);
  return {"",
          {{"x", {rows(2)}},
           {"y", {rows(3)}},
           {"src_index", {Indices(draw, {edges}, 2)}},
           {"dst_index", {Indices(draw, {edges}, 3)}}},
          {{"message_op", draw.OneOf({"ADD", "MUL"})}}};
}

OpCase SegmentPool(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(1, 3);
  std::vector<int64_t> ids(shape[0]);
  for (int64_t segment = 0; int64_t& id : ids) id = segment += draw.OneOf({0, 0, 1, 2});
  return {"",
          {{"X", {draw.Input(shape)}}, {"SegmentIds", {Tensor::From(ids, {shape[0]})}}},
          {{"pooltype", Pooling(draw)}}};
}

const CaseRegistration kCases{
    {"diag_embed", DiagEmbed},
    {"diag_v2", Diag},
    {"diagonal", TakeDiagonals},
    {"fill_any", Unary},
    {"fill_diagonal", FillDiagonal},
    {"fill_diagonal_tensor", FillDiagonalTensor},
    {"graph_send_recv", SendRecv<false>},
    {"graph_send_ue_recv", SendRecv<true>},
    {"graph_send_uv", SendUv},
    {"index_add", IndexAdd},
    {"index_put", IndexPut},
    {"kthvalue", ChoiceInLanes},
    {"logspace", Logspace},
    {"median", Median<false>},
    {"mode", ChoiceInLanes},
    {"multiplex", Multiplex},
    {"nanmedian", Median<true>},
    {"put_along_axis", PutAlongAxis},
    {"repeat_interleave", RepeatInterleave},
    {"reverse", Reverse},
    {"searchsorted", Searchsorted},
    {"segment_pool", SegmentPool},
    {"shard_index", ShardIndex},
    {"tril_indices", TriangleIndices<true>},
    {"triu_indices", TriangleIndices<false>},
    {"unique", UniqueSlices},
    {"unique_consecutive", UniqueSlices},
    {"unique_with_counts", Unique},
    {"view_dtype", ViewDType},
};

}  // namespace
}  // namespace scull::testing
