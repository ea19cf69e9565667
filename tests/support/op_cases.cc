#include "tests/support/op_cases.h"

#include <cmath>

#include "framework/registry.h"
#include "scull/program_builder.h"
#include "scull/transforms.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

using enum DType;

// Methods are named after the ops that they draw.
class Drawer {
 public:
  Drawer(Draw& draw, CaseSize size) : draw_(draw), size_(size), dtype_(size.dtype) {}

  OpCase SequenceConv() {
    const int length = draw_.Between(1, 5);
    const int start = draw_.Between(-6, 3);
    const auto [rows, in, out] = MatrixSizes();
    const int padding = std::max(0, -start) + std::max(0, start + length - 1);
    return {"",
            {{"X", {Values({rows, in}, draw_.Sequences(rows))}},
             {"Filter", {Values({length * in, out})}},
             {"PaddingData", {Values({padding, in})}}},
            {{"contextLength", length},
             {"contextStart", start},
             {"paddingTrainable", padding > 0 && draw_.Flip()}}};
  }

  OpCase SequenceMask() {
    Widen({kInt32, kInt64, kFloat32, kFloat64});
    const int width = draw_.Size(300) + 1;
    const DType out = draw_.OneOf({kBool, kInt16, kFloat16, kInt32, kInt64, kFloat32, kFloat64});
    OpCase mask{"",
                {{"X",
                  {draw_.Values({dtype_, draw_.Sizes(draw_.Between(0, 2), size_.elements / width + 1)}, -2,
                                width + 2)}}},
                {{"maxlen", draw_.Flip() ? width : -1}, {"out_dtype", static_cast<int>(out)}}};
    if (draw_.Flip()) mask.inputs["MaxLenTensor"] = {Tensor::From<int32_t>({width}, {1})};
    return mask;
  }

  OpCase SequencePool() {
    const Shape shape = Sizes(1, 3);
    return {
        "",
        {{"X", {Values(shape, draw_.Sequences(shape[0]))}}},
        {{"pooltype", draw_.OneOf({"AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST"})}, {"pad_value", 2.5F}}};
  }

  OpCase Concat() {
    Widen({kBool, kInt8, kInt16, kFloat32, kInt64});
    Shape shape = Sizes(1, 3);
    const int axis = draw_.Between(-shape.rank(), shape.rank() - 1);
    const int64_t most = shape[shape.ResolveAxis(axis)] + 2;
    const bool ragged = draw_.Flip();
    OpCase concat{"", {}, {{"axis", axis}}};
    for (int count = draw_.Between(1, 5); count > 0; --count) {
      shape[shape.ResolveAxis(axis)] = draw_.Between(0, most);
      concat.inputs["X"].push_back(Values(shape, ragged ? draw_.Sequences(shape[0]) : Lod()));
    }
    if (draw_.Flip())
      concat = {"", {{"X", concat.inputs["X"]}, {"AxisTensor", {Tensor::From<int64_t>({axis}, {})}}}};
    return concat;
  }

  OpCase Expand() {
    Widen({kBool, kInt16, kInt32, kInt64, kFloat32, kFloat64});
    const Shape target = Sizes(0, 5);
    const std::vector<int64_t> sizes(target.begin(), target.end());
    OpCase expand{"", {{"X", {Values(Shrunk(target))}}}};
    if (draw_.Flip()) {
      expand.attrs.emplace("shape", sizes);
    } else {
      expand.inputs["Shape"] = {Tensor::From(sizes, {target.rank()})};
    }
    return expand;
  }

  OpCase Argsort() {
    Widen({kInt32, kInt64, kFloat32, kFloat64});
    OpCase sort = AlongAnAxis();
    sort.attrs.emplace("descending", draw_.Flip());
    return sort;
  }

  OpCase AlongAnAxis() {
    const Shape shape = Sizes(0, 3);
    const int rank = std::max(shape.rank(), 1);
    return {"", {{"X", {Values(shape)}}}, {{"axis", draw_.Between(-rank, rank - 1)}}};
  }

  OpCase Unary() {
    const Shape shape = Sizes(1, 2);
    return {"", {{"X", {Values(shape, draw_.Sequences(shape[0]))}}}};
  }

  OpCase Scale() {
    OpCase scale = Unary();
    scale.attrs = {{"scale", -1.5F}, {"bias", 3.0F}, {"bias_after_scale", draw_.Flip()}};
    if (draw_.Flip()) scale.inputs["ScaleTensor"] = {Values({1})};
    return scale;
  }

  OpCase Dropout() {
    OpCase dropout = Unary();
    dropout.attrs = {{"dropout_prob", draw_.OneOf({0.0F, 0.3F, 0.6F})},
                     {"is_test", draw_.Flip()},
                     {"fix_seed", true},
                     {"seed", 7},
                     {"dropout_implementation", draw_.OneOf({"upscale_in_train", "downgrade_in_infer"})}};
    return dropout;
  }

  OpCase Add() {
    Widen({kInt32, kInt64, kFloat32, kFloat64});
    const Shape shape = Sizes(0, 4);
    if (draw_.Flip()) return {"", {{"X", {Values(Shrunk(shape))}}, {"Y", {Values(Shrunk(shape))}}}};
    const int axis = draw_.Between(0, shape.rank());
    return {"",
            {{"X", {Values(shape)}}, {"Y", {Values(shape.Slice(axis, draw_.Between(axis, shape.rank())))}}},
            {{"axis", axis}}};
  }

  OpCase Sum() {
    Widen({kInt32, kInt64, kFloat32, kFloat64});
    const Shape shape = Sizes(0, 2);
    OpCase sum;
    for (int count = draw_.Between(1, 4); count > 0; --count) sum.inputs["X"].push_back(Values(shape));
    return sum;
  }

  OpCase Mul() {
    const auto [rows, depth, columns] = MatrixSizes();
    if (draw_.Flip())
      return {
          "",
          {{"X", {Values({rows, depth, 2}, draw_.Sequences(rows))}}, {"Y", {Values({2 * depth, columns})}}}};
    return {"",
            {{"X", {Values({2, rows, depth})}}, {"Y", {Values({1, depth, columns})}}},
            {{"x_num_col_dims", 2}, {"y_num_col_dims", 2}}};
  }

  OpCase Matmul() {
    const auto [rows, depth, columns] = MatrixSizes();
    const Shape batch = draw_.Sizes(draw_.Between(0, 2), 6);
    const auto operand = [&](int64_t first, int64_t second, bool transposed, int64_t length) {
      if (draw_.Between(0, 5) == 0) return Values({length});
      return Values(Shrunk(batch).Append(transposed ? Shape{second, first} : Shape{first, second}));
    };
    const bool trans_x = draw_.Flip();
    const bool trans_y = draw_.Flip();
    return {"",
            {{"X", {operand(rows, depth, trans_x, depth)}}, {"Y", {operand(depth, columns, trans_y, depth)}}},
            {{"trans_x", trans_x}, {"trans_y", trans_y}}};
  }

  template <bool kEndsInOne>
  OpCase Lookup() {
    const auto [count, rows, width] = MatrixSizes();
    const TensorType ids{draw_.OneOf({kInt32, kInt64}), kEndsInOne ? Shape{count, 1} : Shape{count},
                         draw_.Sequences(count)};
    return {"",
            {{"W", {Values({rows + 1, width})}}, {"Ids", {draw_.Values(ids, 0, static_cast<int>(rows))}}},
            {{"padding_idx", draw_.Between(-1, 1)}}};
  }

 private:
  void Widen(std::initializer_list<DType> dtypes) {
    if (size_.other_dtypes) dtype_ = draw_.OneOf(dtypes);
  }
  Shape Sizes(int least_rank, int most_rank) {
    return draw_.Sizes(draw_.Between(least_rank, most_rank), size_.elements);
  }
  Tensor Values(const Shape& shape, Lod lod = {}) { return draw_.Values({dtype_, shape, std::move(lod)}); }

  std::array<int64_t, 3> MatrixSizes() {
    const auto side = static_cast<int64_t>(std::sqrt(size_.elements));
    return {draw_.Size(2 * side), draw_.Size(side / 2 + 2), draw_.Size(side / 2 + 2)};
  }

  // A shape that broadcasts to this one.
  Shape Shrunk(Shape shape) {
    for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = draw_.Flip() ? 1 : shape[axis];
    return shape.Slice(draw_.Flip() ? 0 : draw_.Between(0, shape.rank()), shape.rank());
  }

  Draw& draw_;
  CaseSize size_;
  DType dtype_;
};

const std::map<std::string, OpCase (Drawer::*)()>& Drawers() {
  static const std::map<std::string, OpCase (Drawer::*)()> drawers{
      {"argsort", &Drawer::Argsort},
      {"concat", &Drawer::Concat},
      {"dropout", &Drawer::Dropout},
      {"elementwise_add", &Drawer::Add},
      {"expand_v2", &Drawer::Expand},
      {"fill_any_like", &Drawer::Unary},
      {"lookup_table", &Drawer::Lookup<true>},
      {"lookup_table_v2", &Drawer::Lookup<false>},
      {"matmul_v2", &Drawer::Matmul},
      {"mul", &Drawer::Mul},
      {"relu", &Drawer::Unary},
      {"scale", &Drawer::Scale},
      {"sequence_conv", &Drawer::SequenceConv},
      {"sequence_mask", &Drawer::SequenceMask},
      {"sequence_pool", &Drawer::SequencePool},
      {"softmax", &Drawer::AlongAnAxis},
      {"sum", &Drawer::Sum},
      {"tanh", &Drawer::Unary},
  };
  return drawers;
}

}  // namespace

std::vector<std::string> OpsWithCases() {
  std::vector<std::string> types;
  for (const auto& [type, drawer] : Drawers()) types.push_back(type);
  return types;
}

OpCase DrawCase(const std::string& type, Draw& draw, CaseSize size) {
  OpCase drawn = (Drawer(draw, size).*Drawers().at(type))();
  drawn.type = type;
  return drawn;
}

Trial MakeTrial(const OpCase& op_case, const std::vector<std::string>& parameter_slots) {
  Trial trial;
  ProgramBuilder builder;
  Op op{op_case.type, {}, {}, op_case.attrs};
  const internal::OpInfo& info = internal::GetOp(op.type);
  for (const auto& [slot, tensors] : op_case.inputs) {
    const bool carries_gradient =
        std::ranges::find(info.inputs, slot, &internal::SlotInfo::name)->CarriesGradient();
    for (const Tensor& tensor : tensors) {
      const std::string name = Format("{}{}", slot, op.inputs[slot].size());
      op.inputs[slot].push_back(name);
      if (std::ranges::count(parameter_slots, slot) > 0) {
        builder.Parameter(name, tensor);
      } else {
        // The length of a size tensor is a rank, which must be known.
        const Shape shape = slot == "Shape" ? tensor.shape() : Shape::Filled(tensor.rank(), kUnknownSize);
        trial.feeds[builder.Feed(name, tensor.dtype(), shape, tensor.lod().levels())] = tensor;
      }
      if (carries_gradient && SizeOf(tensor.dtype()) >= 4) trial.differentiable.push_back(name);
    }
  }
  for (const internal::SlotInfo& slot : info.outputs)
    op.outputs[slot.name] = {&slot == info.outputs.data() ? "out" : slot.name};
  builder.Append(op);
  for (const auto& [slot, names] : op.outputs) builder.Fetch(names[0]);
  trial.model = builder.Build();
  return trial;
}

Trial WithGradients(const Trial& trial, const std::vector<std::string>& of, Draw& draw) {
  Trial extended = trial;
  extended.model.program = AppendBackward(trial.model.program, of, trial.differentiable);
  for (const auto& [name, value] : RunOnce(trial.model, trial.feeds, {.fetches = of})) {
    extended.feeds[name + "@GRAD"] = draw.Values(value.type());
    extended.differentiable.push_back(name + "@GRAD");
  }
  return extended;
}

std::string ToString(const OpCase& op_case) {
  std::string text = op_case.type;
  for (const auto& [slot, tensors] : op_case.inputs) {
    for (const Tensor& tensor : tensors) text += Format("; {} {}", slot, tensor.type());
  }
  for (const auto& [name, value] : op_case.attrs) text += Format("; {} = {}", name, value);
  return text;
}

}  // namespace scull::testing
