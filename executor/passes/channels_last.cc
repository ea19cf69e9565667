// From each convolution with constant weights on, images are NHWC for as long as the ops allow it. Each such
// op is repeated on NHWC images. In the end, an NCHW image that something still reads comes from a transpose.
#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "executor/passes/evaluate.h"
#include "executor/passes/pass.h"

namespace scull::internal {
namespace {

// Where each axis of an NCHW image lies in the NHWC one.
constexpr std::array<int64_t, 4> kAxisInNhwc{0, 3, 1, 2};

class ChannelsLast {
 public:
  void Convert(Rewriter& op) {
    const Node& node = op.node();
    const OpInfo& info = *node.info;
    if (node.inputs.all().empty() || !node.result()) return;
    if (!info.layout_attr.empty()) return ConvertImageOp(op);
    if (info.Is(kBroadcasts)) return ConvertElementwise(op);
    if (!ReadsNativeImages(node)) return ConvertShuffle(op);
    if (info.Is(kPointwise)) return Transplant(op, {});
    if (node.Is("transpose2")) return ConvertTranspose(op);
    // A tensor could override the axes.
    if (!info.axes_attr.empty() && node.inputs.all().size() == node.inputs[0].size()) ConvertAxes(op);
  }

  // From the last to the first, so that each op that goes away leaves its images with one reader less.
  void RestoreImages(Graph& graph) const {
    for (auto image = images_.rbegin(); image != images_.rend(); ++image) {
      if ((*image)->uses.empty()) continue;
      Rewriter op(*(*image)->producer);
      op.PostponeErrors();
      graph.Replace(*image,
                    op.Call("transpose2", native_.at((*image)->id), {{"axis", std::vector{0, 3, 1, 2}}}));
    }
  }

 private:
  // Whether it is computed as NHWC.
  bool IsNative(Value value) const { return native_.contains(value->id); }

  bool ReadsNativeImages(const Node& node) const {
    const auto is_native = [&](Value value) { return IsNative(value); };
    const auto is_plain_image = [&](Value value) {
      return IsNative(value) || (value.rank() == 4 && value.type().lod.empty());
    };
    return std::ranges::any_of(node.inputs[0], is_native) &&
           std::ranges::all_of(node.inputs[0], is_plain_image);
  }

  // A constant's result is computed now.
  static Value Apply(Rewriter& op, std::string_view type, Value input, const AttributeMap& attrs) {
    const Value result = op.Call(type, input, attrs);
    std::vector<Tensor> computed = TryToEvaluate(*result->producer);
    return computed.empty() ? result : op.graph().NewConstant(std::move(computed[0]));
  }

  Value AsNhwc(Rewriter& op, Value image) {
    if (IsNative(image)) return native_.at(image->id);
    Value& transposed = transposed_[{op.node().region, image->id}];
    if (!transposed || transposed->uses.empty())
      transposed = Apply(op, "transpose2", image, {{"axis", std::vector{0, 2, 3, 1}}});
    return transposed;
  }

  // The same for an operand that broadcasts to an image, and whose axes begin at `first_axis`.
  Value OperandAsNhwc(Rewriter& op, Value operand, int64_t first_axis) {
    if (operand.rank() == 4) return AsNhwc(op, operand);
    std::vector<int64_t> new_axes;
    for (int64_t axis = 0; axis < 4; ++axis) {
      if (axis < first_axis || axis >= first_axis + operand.rank()) new_axes.push_back(axis);
    }
    return AsNhwc(op, Apply(op, "unsqueeze2", operand, {{"axes", new_axes}}));
  }

  void NoteNative(Value image, Value nhwc) {
    // Whatever else is unknown, it comes from a float32 convolution.
    if (!nhwc.type().known()) nhwc->type = {DType::kFloat32, Shape::Filled(4, kUnknownSize)};
    nhwc->stands_for = image->variable.empty() ? image->stands_for : image;
    nhwc->is_nhwc = true;
    native_[image->id] = nhwc;
    images_.push_back(image);
  }

  // The op again, on the NHWC forms of its first slot's images, unless `inputs` has others.
  void Transplant(Rewriter& op, const AttributeMap& attrs, Builder::Arguments inputs = {}) {
    const Node& node = op.node();
    if (inputs.empty()) {
      std::vector<Value> images;
      for (const Value image : node.inputs[0]) images.push_back(AsNhwc(op, image));
      inputs.emplace_back(node.info->inputs[0].name, std::move(images));
    }
    const Node& repeated = op.Repeat(inputs, attrs);
    const auto is_image = [](Value output) { return !output || output.rank() == 4; };
    if (!node.info->axes_attr.empty() && !std::ranges::all_of(repeated.outputs[0], is_image)) return;
    for (size_t i = 0; i < node.outputs.all().size(); ++i) {
      const Value old = node.outputs.all()[i];
      if (!old || old->uses.empty()) continue;
      i < node.outputs[0].size() ? NoteNative(old, repeated.outputs.all()[i])
                                 : op.graph().Replace(old, repeated.outputs.all()[i]);
    }
  }

  // Convolutions start a stretch of NHWC images, and the others only follow.
  void ConvertImageOp(Rewriter& op) {
    const Node& node = op.node();
    const bool starts = node.HasInput("Filter") && FloatWeights(op["Filter"], 4) != nullptr;
    const std::string& layout = op.String(node.info->layout_attr);
    const bool is_first = layout == "NCHW" || (layout == "AnyLayout" && !op.Is("affine_channel"));
    if (!is_first || (!starts && !IsNative(node.inputs.First(0)))) return;
    if (op.Is("prelu") && op.String("mode") == "element") return;  // Its Alpha is an image too.
    Transplant(op, {{node.info->layout_attr, "NHWC"}});
  }

  void ConvertElementwise(Rewriter& op) {
    const bool is_first = IsNative(op["X"]);
    if (!is_first && !IsNative(op["Y"])) return;
    const Value other = op[is_first ? "Y" : "X"];
    const int64_t first_axis = op.Int("axis") == -1 ? 4 - other.rank() : op.Int("axis");
    if (!other.type().known() || !other.type().lod.empty() || first_axis < 0 || first_axis > 4 - other.rank())
      return;
    Transplant(op, {{"axis", -1}},
               {{is_first ? "X" : "Y", AsNhwc(op, op[is_first ? "X" : "Y"])},
                {is_first ? "Y" : "X", OperandAsNhwc(op, other, first_axis)}});
  }

  void ConvertAxes(Rewriter& op) {
    const std::string& name = op.node().info->axes_attr;
    std::vector<Attribute::Element> moved;
    for (const int64_t axis : op.Ints(name)) {
      if (axis < -4 || axis >= 4) return;
      moved.emplace_back(kAxisInNhwc[(axis + 4) % 4]);
    }
    Transplant(op, {{name, Attribute(op.Attr(name).type(), std::move(moved))}});
  }

  void ConvertTranspose(Rewriter& op) {
    std::vector<int64_t> axes = op.Ints("axis");
    if (axes.size() != 4 || std::ranges::any_of(axes, [](int64_t axis) { return axis < 0 || axis >= 4; }))
      return;
    if (!op.node().HasOnlyResult()) return;
    for (int64_t& axis : axes) axis = kAxisInNhwc[axis];
    const Value nhwc = AsNhwc(op, op["X"]);
    op.Set("Out",
           axes == std::vector<int64_t>{0, 1, 2, 3} ? nhwc : op.Call("transpose2", nhwc, {{"axis", axes}}));
  }

  // ShuffleNet's: an image is reshaped to rank 5, its axes 1 and 2 change places, and it is reshaped back.
  void ConvertShuffle(Rewriter& op) {
    const Value result = op.node().result();
    if (!op.Is("reshape2") || result.rank() != 4 || result.dtype() != DType::kFloat32) return;
    const Node* swap = ProducerOf(op["X"], "transpose2");
    if (swap == nullptr || swap->Ints("axis") != std::vector<int64_t>{0, 2, 1, 3, 4}) return;
    const Node* grouping = ProducerOf(swap->Input("X"), "reshape2");
    if (grouping == nullptr || !IsNative(grouping->Input("X"))) return;
    // The three ops stay, for their shape rules alone.
    const Builder::Arguments inputs{{"X", AsNhwc(op, grouping->Input("X"))},
                                    {"Grouped", grouping->result()},
                                    {"Result", op.Repeat().result()}};
    NoteNative(result, op.Call("private_shuffle", inputs));
  }

  std::unordered_map<size_t, Value> native_;
  std::vector<Value> images_;  // Its keys, in running order.
  // One in a body may not have run, so each region has its own.
  std::map<std::pair<const Region*, size_t>, Value> transposed_;
};

void KeepChannelsLast(Graph& graph, const PlanOptions& /*options*/) {
  ChannelsLast converter;
  Rewrite(graph, [&](Rewriter& op) { converter.Convert(op); });
  converter.RestoreImages(graph);
}

const PassRegistration kPass =
    Pass{.name = "channels_last", .stage = Stage::kLayout, .run = KeepChannelsLast};

}  // namespace
}  // namespace scull::internal
