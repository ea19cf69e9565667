#include "framework/compose.h"

#include <fmt/format.h>

#include "framework/graph/graph.h"

namespace scull {
namespace {

Builder& BuilderOf(Value value) {
  SCULL_CHECK(value && value->graph->builder != nullptr,
              "an absent input, or one of a finished builder, was used");
  return *value->graph->builder;
}

int Code(DType dtype) { return static_cast<int>(dtype); }

}  // namespace

Value Apply(std::string_view type, Value x, const AttributeMap& attrs) {
  return BuilderOf(x).Call(type, x, attrs);
}

Value Apply(std::string_view type, Value x, Value y, const AttributeMap& attrs) {
  return BuilderOf(x).Call(type, {{"X", x}, {"Y", y}}, attrs);
}

Value operator+(Value a, Value b) { return Apply("elementwise_add", a, b); }
Value operator-(Value a, Value b) { return Apply("elementwise_sub", a, b); }
Value operator*(Value a, Value b) { return Apply("elementwise_mul", a, b); }
Value operator/(Value a, Value b) { return Apply("elementwise_div", a, b); }
Value operator-(Value a) { return a * -1; }
Value operator+(Value a, double b) { return Apply("scale", a, {{"bias", b}}); }
Value operator*(Value a, double b) { return Apply("scale", a, {{"scale", b}}); }

Value Scalar(Builder& b, Number value, DType dtype) {
  const std::string digits =
      IsFloat(dtype) ? fmt::to_string(static_cast<double>(value)) : SpellNumber(std::trunc(value));
  return b.Call("fill_constant", Builder::Arguments(), {{"dtype", Code(dtype)}, {"str_value", digits}});
}

Value FullLike(Value x, double value) { return Apply("fill_any_like", x, {{"value", value}}); }

Value Cast(Value x, DType dtype) {
  return x.dtype() == dtype ? x
                            : Apply("cast", x, {{"in_dtype", Code(x.dtype())}, {"out_dtype", Code(dtype)}});
}

Value Where(Value condition, Value x, Value y) {
  return BuilderOf(x).Call("where", {{"Condition", condition}, {"X", x}, {"Y", y}});
}

Value Sum(Value x, const Axes& axes, bool keeps_rank) {
  return Apply("reduce_sum", x, {{"dim", axes}, {"keep_dim", keeps_rank}});
}

Value SumAs(Value x, Value like) { return BuilderOf(x).Call("reduce_as", {{"x", x}, {"target", like}}); }

Value Slice(Value x, int64_t axis, int64_t start, int64_t end) {
  return Apply(
      "slice", x,
      {{"axes", Axes{axis}}, {"starts", Axes{start}}, {"ends", Axes{end}}, {"infer_flags", Axes{1}}});
}

Value AddAlongAxis(Value like, Value indices, Value terms, int64_t axis) {
  return BuilderOf(like).Call("put_along_axis",
                              {{"Input", FullLike(like, 0)}, {"Index", indices}, {"Value", terms}},
                              {{"Axis", axis}, {"Reduce", "add"}});
}

Value Concat(const std::vector<Value>& parts, int64_t axis) {
  return BuilderOf(parts.at(0)).Call("concat", {{"X", parts}}, {{"axis", axis}});
}

Value Transpose(Value x, const Axes& order) { return Apply("transpose2", x, {{"axis", order}}); }
Value Unsqueeze(Value x, const Axes& axes) { return Apply("unsqueeze2", x, {{"axes", axes}}); }
Value Reshape(Value x, const std::vector<int64_t>& shape) { return Apply("reshape2", x, {{"shape", shape}}); }

Value Sizes(Builder& b, const std::vector<int64_t>& sizes) {
  return b.Call(
      "assign_value", Builder::Arguments(),
      {{"dtype", Code(DType::kInt32)}, {"shape", Axes{std::ssize(sizes)}}, {"int32_values", sizes}});
}

Value ShapeOf(Value x) { return Apply("shape", x); }
Value SizeOf(Value x, int64_t axis) { return Slice(ShapeOf(x), 0, axis, axis == -1 ? INT32_MAX : axis + 1); }
Value Reshape(Value x, Value shape) { return BuilderOf(x).Call("reshape2", {{"X", x}, {"Shape", shape}}); }

// Nothing reads the elements, so no kernel runs. Paddle 2.6 wants the operand of higher rank first.
Value BroadcastShape(const std::vector<Value>& tensors) {
  Value all;
  for (const Value x : tensors) {
    const Value blank = Apply("fill_any_like", x, {{"dtype", Code(DType::kBool)}});
    all = !all                        ? blank
          : blank.rank() > all.rank() ? Apply("logical_or", blank, all)
                                      : Apply("logical_or", all, blank);
  }
  return ShapeOf(all);
}

Value PadAs(Value x, Value like, Value offsets) {
  return BuilderOf(x).Call("crop_tensor_grad",
                           {{"X", like}, {"Out@GRAD", x}, {"Shape", ShapeOf(x)}, {"Offsets", offsets}});
}

Value Expand(Value x, Value shape) { return BuilderOf(x).Call("expand_v2", {{"X", x}, {"Shape", shape}}); }

}  // namespace scull
