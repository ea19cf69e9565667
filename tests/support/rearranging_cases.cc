// The tensor ops that cut, reorder, repeat, pad and index.
#include <numeric>

#include "tests/support/case_draw.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

using enum DType;

Tensor AnyInput(CaseDraw& draw, const Shape& shape) {
  draw.Widen({kBool, kInt16, kFloat32, kFloat32, kFloat64});
  return draw.Input(shape);
}

Shape NonEmptyShape(CaseDraw& draw, int least_rank, int most_rank) {
  Shape shape;
  for (const int64_t size : draw.ShapeOfRank(least_rank, most_rank)) shape.Append(std::max<int64_t>(size, 1));
  return shape;
}

int AnyAxis(CaseDraw& draw, const Shape& shape) { return draw.Between(0, shape.rank() - 1); }

Tensor Indices(CaseDraw& draw, const Shape& shape, int64_t size) {
  return draw.Values({draw.OneOf({kInt32, kInt64}), shape}, static_cast<int>(-size),
                     static_cast<int>(size - 1));
}

Longs Permutation(CaseDraw& draw, int64_t count) {
  Longs order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = 1; i < count; ++i) std::swap(order[i], order[draw.Between(0, i)]);
  return order;
}

Longs Between(CaseDraw& draw, int count, int low, int high) {
  return draw.Values({kInt64, {count}}, low, high).ToVector<int64_t>();
}

void SetList(CaseDraw& draw, OpCase& op_case, const Longs& list, const char* attribute, const char* entries) {
  if (list.empty() || draw.Flip()) return static_cast<void>(op_case.attrs.emplace(attribute, list));
  for (const int64_t entry : list) op_case.inputs[entries].push_back(Tensor::From(Longs{entry}, {}));
}

OpCase Transpose(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(0, 5);
  return {"", {{"X", {AnyInput(draw, shape)}}}, {{"axis", Permutation(draw, shape.rank())}}, {"Out"}};
}

OpCase Flip(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(1, 4);
  return {"", {{"X", {AnyInput(draw, shape)}}}, {{"axis", Between(draw, 2, -1, shape.rank() - 1)}}};
}

OpCase Roll(CaseDraw& draw) {
  OpCase roll = Flip(draw);
  roll.attrs.emplace("shifts", Between(draw, 2, -9, 9));
  return roll;
}

OpCase Shuffle(CaseDraw& draw, const char* attribute, int factor, int channel_unit, int pixel_unit,
               const std::string& layout) {
  Shape shape = draw.Sizes(4, draw.elements() / 4);
  for (int axis = 1; axis < 4; ++axis) shape[axis] *= layout[axis] == 'C' ? channel_unit : pixel_unit;
  return {"", {{"X", {AnyInput(draw, shape)}}}, {{attribute, factor}, {"data_format", layout}}};
}

OpCase PixelShuffle(CaseDraw& draw) {
  return Shuffle(draw, "upscale_factor", 2, 4, 1, draw.OneOf({"NCHW", "NHWC"}));
}
OpCase PixelUnshuffle(CaseDraw& draw) {
  return Shuffle(draw, "downscale_factor", 2, 1, 2, draw.OneOf({"NCHW", "NHWC"}));
}
OpCase ChannelShuffle(CaseDraw& draw) {
  return Shuffle(draw, "groups", 3, 3, 1, draw.OneOf({"NCHW", "NHWC"}));
}

OpCase ShuffleChannel(CaseDraw& draw) {
  OpCase shuffle = Shuffle(draw, "group", 3, 3, 1, "NCHW");
  shuffle.attrs.erase("data_format");
  return shuffle;
}

OpCase SliceOf(CaseDraw& draw, const Tensor& x, int least_step, int most_step, const char* steps_name,
               const char* step_entries) {
  Longs axes = Permutation(draw, x.rank());
  axes.resize(draw.Between(1, x.rank()));
  Longs starts;
  Longs ends;
  Longs steps;
  for (const int64_t axis : axes) {
    const int64_t size = x.shape()[static_cast<int>(axis)];
    const int step = draw.Between(least_step, most_step);
    steps.push_back(step == 0 ? 1 : step);
    starts.push_back(draw.Between(-1, size / 2) - draw.OneOf<int64_t>({0, size}));
    ends.push_back(draw.Between(size / 2, size + 1));
    if (step < 0) std::swap(starts.back(), ends.back());
  }
  OpCase slice{"", {{"Input", {x}}}, {{"axes", axes}}};
  SetList(draw, slice, starts, "starts", "StartsTensorList");
  SetList(draw, slice, ends, "ends", "EndsTensorList");
  if (steps_name != nullptr) SetList(draw, slice, steps, steps_name, step_entries);
  return slice;
}

OpCase Slice(CaseDraw& draw) {
  return SliceOf(draw, AnyInput(draw, draw.ShapeOfRank(1, 4)), 1, 1, nullptr, nullptr);
}

OpCase StridedSlice(CaseDraw& draw) {
  return SliceOf(draw, AnyInput(draw, draw.ShapeOfRank(1, 4)), -2, 3, "strides", "StridesTensorList");
}

OpCase SetValue(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(1, 4);
  OpCase set = SliceOf(draw, draw.Input(shape), -2, 3, "steps", "StepsTensorList");
  Shape value = shape;
  for (const Attribute::Element& axis : set.attrs.at("axes").elements())
    value[static_cast<int>(std::get<int64_t>(axis))] = 1;
  if (draw.Flip()) {
    set.inputs["ValueTensor"] = {draw.Input(draw.Shrunk(value))};
  } else {
    set.attrs.insert({{"shape", Longs{1}}, {"fp32_values", Floats{2.5}}});
  }
  return set;
}

OpCase Slices(CaseDraw& draw, const char* slot) {
  Shape shape = draw.ShapeOfRank(1, 3);
  const int axis = AnyAxis(draw, shape);
  const int count = draw.Between(1, 3);
  shape[axis] = count;
  return {"", {{"X", {AnyInput(draw, shape)}}}, {{"axis", axis}}, std::vector<std::string>(count, slot)};
}

OpCase Split(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(1, 3);
  const int axis = AnyAxis(draw, shape);
  OpCase split{"", {{"X", {AnyInput(draw, shape)}}}, {{"axis", axis}}, {"Out", "Out"}};
  SetList(draw, split, {-1, draw.Between(0, shape[axis])}, "sections", "SectionsTensorList");
  return split;
}

OpCase Meshgrid(CaseDraw& draw) {
  OpCase grid{"", {}};
  for (int count = draw.Between(1, 3); count > 0; --count) {
    grid.inputs["X"].push_back(draw.Input(draw.Sizes(draw.Between(0, 1), 6)));
    grid.outputs.emplace_back("Out");
  }
  return grid;
}

OpCase With(OpCase op_case, AttributeMap attrs) {
  op_case.attrs = std::move(attrs);
  op_case.outputs = {"Out"};
  return op_case;
}

OpCase Flatten(CaseDraw& draw) { return With(Unary(draw), {{"axis", draw.Between(0, 1)}}); }
OpCase Reshape(CaseDraw& draw) { return With(Unary(draw), {{"shape", Longs{1, -1}}}); }
OpCase Unsqueeze(CaseDraw& draw) { return With(Unary(draw), {{"axes", Longs{1, -1}}}); }

OpCase Squeeze(CaseDraw& draw) {
  OpCase squeeze{"", {{"X", {draw.Input(draw.Shrunk(draw.ShapeOfRank(0, 4)))}}}};
  squeeze.rank_is_foreseeable = false;
  return squeeze;
}

OpCase Measure(CaseDraw& draw) { return {"", {{"Input", {AnyInput(draw, draw.ShapeOfRank(0, 4))}}}}; }

OpCase FillForBatch(CaseDraw& draw) {
  return {"", {{"Input", Unary(draw).inputs["X"]}}, {{"shape", Longs{2, -1}}, {"output_dim_idx", 1}}};
}

OpCase Range(CaseDraw& draw) {
  const auto number = [&](int low, int high) { return std::vector{draw.Values({kInt64, {1}}, low, high)}; };
  return {"", {{"Start", number(-9, 0)}, {"End", number(0, 9)}, {"Step", number(1, 3)}}};
}

OpCase Linspace(CaseDraw& draw) {
  return {"",
          {{"Start", {draw.Input({1})}},
           {"Stop", {draw.Input({})}},
           {"Num", {draw.Values({kInt32, {1}}, 1, 9)}}}};
}

OpCase Eye(CaseDraw& draw) {
  return {"", {}, {{"num_rows", draw.Size(9)}, {"num_columns", draw.Between(-1, 9)}}};
}

OpCase OneHot(CaseDraw& draw) {
  return {"", {{"X", {draw.Values({kInt64, {draw.Size(50), 1}}, 0, 6)}}}, {{"depth", 7}}};
}

OpCase Tile(CaseDraw& draw) {
  OpCase tile{"", {{"X", {draw.Input(draw.Sizes(draw.Between(0, 4), draw.elements() / 4))}}}};
  SetList(draw, tile, Between(draw, draw.Between(0, 3), draw.OneOf({0, 1, 1}), 3), "repeat_times",
          "repeat_times_tensor");
  return tile;
}

OpCase Expand(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(1, 3);
  OpCase expand{"", {{"X", {draw.Input(shape)}}}};
  SetList(draw, expand, Between(draw, shape.rank(), 1, 2), "expand_times", "expand_times_tensor");
  return expand;
}

OpCase ExpandAs(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(0, 4);
  return {"", {{"X", {draw.Input(draw.Shrunk(shape))}}, {"Y", {draw.Input(shape)}}}};
}

OpCase Pad(CaseDraw& draw) {
  const Shape shape = draw.Sizes(draw.Between(1, 3), draw.elements() / 4);
  return {"",
          {{"X", {AnyInput(draw, shape)}}},
          {{"paddings", Between(draw, 2 * shape.rank(), 0, 2)}, {"pad_value", 1.0F}}};
}

OpCase PadImage(CaseDraw& draw, int rank, const char* edge_mode, const char* layout) {
  Shape shape;
  while (shape.rank() < rank) shape.Append(draw.Between(2, 3));
  return {"",
          {{"X", {draw.Input(shape)}}},
          {{"paddings", Between(draw, 2 * (rank - 2), -1, 1)},
           {"mode", draw.OneOf({"constant", "reflect", edge_mode, "circular"})},
           {"data_format", layout},
           {rank == 4 ? "pad_value" : "value", 1.5F}}};
}

OpCase Pad2d(CaseDraw& draw) { return PadImage(draw, 4, "edge", draw.OneOf({"NCHW", "NHWC"})); }
OpCase Pad3d(CaseDraw& draw) { return PadImage(draw, 5, "replicate", draw.OneOf({"NCDHW", "NDHWC"})); }

OpCase Triangle(CaseDraw& draw) {
  return {"",
          {{"X", {AnyInput(draw, draw.ShapeOfRank(2, 3))}}},
          {{"diagonal", draw.Between(-3, 3)}, {"lower", draw.Flip()}}};
}

OpCase GatherAlong(CaseDraw& draw, const char* attribute) {
  const Shape shape = NonEmptyShape(draw, 1, 3);
  const int axis = AnyAxis(draw, shape);
  const Shape index = draw.OneOf({Shape{}, Shape{draw.Size(shape[axis] + 2)}, Shape{2, 1}});
  return {
      "", {{"X", {draw.Input(shape)}}, {"Index", {Indices(draw, index, shape[axis])}}}, {{attribute, axis}}};
}

OpCase Gather(CaseDraw& draw) { return GatherAlong(draw, "axis"); }
OpCase IndexSelect(CaseDraw& draw) { return GatherAlong(draw, "dim"); }

OpCase GatherNd(CaseDraw& draw) {
  const Shape shape = NonEmptyShape(draw, 1, 3);
  const Shape index{draw.Size(5), draw.Between(0, shape.rank())};
  OpCase gather{"", {{"X", {draw.Input(shape)}}, {"Index", {Indices(draw, index, std::ranges::min(shape))}}}};
  gather.rank_is_foreseeable = false;
  return gather;
}

OpCase ScatterNdAdd(CaseDraw& draw) {
  OpCase scatter = GatherNd(draw);
  const Shape& x = scatter.inputs["X"][0].shape();
  const Shape& index = scatter.inputs["Index"][0].shape();
  scatter.inputs["Updates"] = {
      draw.Input(Shape{index[0]}.Append(x.Slice(static_cast<int>(index[1]), x.rank())))};
  return scatter;
}

OpCase Scatter(CaseDraw& draw) {
  Shape shape = NonEmptyShape(draw, 1, 3);
  const Tensor x = draw.Input(shape);
  const bool overwrites = draw.Flip();
  Longs ids = Permutation(draw, shape[0]);
  ids.resize(draw.Between(0, shape[0]));
  if (!overwrites) ids.insert(ids.end(), {0, 0});
  shape[0] = std::ssize(ids);
  return {"",
          {{"X", {x}}, {"Ids", {Tensor::From(ids, {shape[0]})}}, {"Updates", {draw.Input(shape)}}},
          {{"overwrite", overwrites}}};
}

OpCase TakeAlongAxis(CaseDraw& draw) {
  const Shape shape = NonEmptyShape(draw, 1, 3);
  const int axis = AnyAxis(draw, shape);
  Shape index;
  for (const int64_t size : shape) index.Append(draw.Size(size));
  return {
      "", {{"Input", {draw.Input(shape)}}, {"Index", {Indices(draw, index, shape[axis])}}}, {{"Axis", axis}}};
}

OpCase IndexSample(CaseDraw& draw) {
  const Shape shape = NonEmptyShape(draw, 2, 2);
  return {"", {{"X", {draw.Input(shape)}}, {"Index", {Indices(draw, {shape[0], draw.Size(4)}, shape[1])}}}};
}

OpCase MaskedSelect(CaseDraw& draw) {
  const Shape shape = draw.ShapeOfRank(0, 3);
  return {
      "",
      {{"X", {draw.Input(draw.Shrunk(shape))}}, {"Mask", {draw.Values({kBool, draw.Shrunk(shape)}, 0, 1)}}}};
}

OpCase WhereIndex(CaseDraw& draw) {
  return {"", {{"Condition", {draw.Values({draw.OneOf({kBool, kInt64}), draw.ShapeOfRank(0, 3)}, 0, 1)}}}};
}

const CaseRegistration kCases{
    {"channel_shuffle", ChannelShuffle},
    {"expand", Expand},
    {"expand_as_v2", ExpandAs},
    {"eye", Eye},
    {"fill_constant_batch_size_like", FillForBatch},
    {"fill_zeros_like", Unary},
    {"flatten", Flatten},
    {"flatten2", Flatten},
    {"flip", Flip},
    {"gather", Gather},
    {"gather_nd", GatherNd},
    {"index_sample", IndexSample},
    {"index_select", IndexSelect},
    {"linspace", Linspace},
    {"masked_select", MaskedSelect},
    {"meshgrid", Meshgrid},
    {"one_hot", OneHot},
    {"one_hot_v2", OneHot},
    {"pad", Pad},
    {"pad2d", Pad2d},
    {"pad3d", Pad3d},
    {"pixel_shuffle", PixelShuffle},
    {"pixel_unshuffle", PixelUnshuffle},
    {"range", Range},
    {"reshape", Reshape},
    {"roll", Roll},
    {"scatter", Scatter},
    {"scatter_nd_add", ScatterNdAdd},
    {"set_value", SetValue},
    {"shape", Measure},
    {"share_data", Unary},
    {"shuffle_channel", ShuffleChannel},
    {"size", Measure},
    {"slice", Slice},
    {"split", Split},
    {"squeeze", Squeeze},
    {"strided_slice", StridedSlice},
    {"take_along_axis", TakeAlongAxis},
    {"tile", Tile},
    {"transpose", Transpose},
    {"transpose2", Transpose},
    {"tril_triu", Triangle},
    {"unbind", [](CaseDraw& draw) { return Slices(draw, "Out"); }},
    {"unsqueeze", Unsqueeze},
    {"unstack", [](CaseDraw& draw) { return Slices(draw, "Y"); }},
    {"where_index", WhereIndex},
};

}  // namespace
}  // namespace scull::testing
