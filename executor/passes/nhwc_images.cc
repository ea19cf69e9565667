#include "executor/passes/nhwc_images.h"

#include "executor/passes/evaluate.h"

namespace scull::internal {
namespace {

// Whatever else is unknown, it comes from a float32 convolution or goes into one.
Value Typed(Value nhwc) {
  if (!nhwc.type().known()) nhwc->type = {DType::kFloat32, Shape::Filled(4, kUnknownSize)};
  return nhwc;
}

// A constant's result is computed now.
Value Apply(Rewriter& op, std::string_view type, Value input, const AttributeMap& attrs) {
  const Value result = op.Call(type, input, attrs);
  std::vector<Tensor> computed = TryToEvaluate(*result->producer);
  return computed.empty() ? result : op.graph().NewConstant(std::move(computed[0]));
}

}  // namespace

bool IsChannelsFirst(const Rewriter& op, const std::string& layout_attr) {
  // In this mode, its Alpha is an image too.
  if (op.type().starts_with("prelu") && op.String("mode") == "element") return false;
  const std::string& layout = op.String(layout_attr);
  return layout == "NCHW" || (layout == "AnyLayout" && !op.type().starts_with("affine_channel"));
}

std::optional<AttributeMap> MoveAxes(const Rewriter& op, const std::string& name) {
  std::vector<Attribute::Element> moved;
  for (const int64_t axis : op.Ints(name)) {
    if (axis < -4 || axis >= 4) return std::nullopt;
    moved.emplace_back(kAxisInNhwc[(axis + 4) % 4]);
  }
  return AttributeMap{{name, Attribute(op.Attr(name).type(), std::move(moved))}};
}

std::optional<std::vector<int64_t>> FindNewAxes(const Rewriter& op, Value operand) {
  const bool is_aligned = op.Int("axis") == -1 || (operand.rank() == 4 && op["X"].rank() != op["Y"].rank());
  const int64_t first = is_aligned ? 4 - operand.rank() : op.Int("axis");
  if (!operand.type().known() || !operand.type().lod.empty() || first < 0 || first > 4 - operand.rank())
    return std::nullopt;
  std::vector<int64_t> axes;
  for (int64_t axis = 0; axis < 4; ++axis) {
    if (axis < first || axis >= first + operand.rank()) axes.push_back(axis);
  }
  return axes;
}

Value AsNchw(Rewriter& op, Value nhwc) {
  return op.Call("transpose2", nhwc, {{"axis", std::vector{0, 3, 1, 2}}});
}

Value NhwcImages::AsNhwc(Rewriter& op, Value image) {
  if (IsNative(image)) return native_.at(image->id);
  Value& transposed = transposed_[{op.node().region, image->id}];
  if (!transposed || transposed->uses.empty())
    transposed = Apply(op, "transpose2", image, {{"axis", std::vector{0, 2, 3, 1}}});
  return Typed(transposed);
}

Value NhwcImages::OperandAsNhwc(Rewriter& op, Value operand, const std::vector<int64_t>& new_axes) {
  return AsNhwc(op, new_axes.empty() ? operand : Apply(op, "unsqueeze2", operand, {{"axes", new_axes}}));
}

void NhwcImages::NoteNative(Value image, Value nhwc) {
  Typed(nhwc)->stands_for = image->variable.empty() ? image->stands_for : image;
  nhwc->is_nhwc = true;
  native_[image->id] = nhwc;
  images_.push_back(image);
}

// From the last to the first, so that each op that goes away leaves its images with one reader less.
void NhwcImages::Restore(Graph& graph) const {
  for (auto image = images_.rbegin(); image != images_.rend(); ++image) {
    if ((*image)->uses.empty()) continue;
    Rewriter op(*(*image)->producer);
    op.PostponeErrors();
    graph.Replace(*image, AsNchw(op, native_.at((*image)->id)));
  }
}

}  // namespace scull::internal
