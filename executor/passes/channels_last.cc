// From each convolution on, images and their gradients are NHWC for as long as the ops allow it. Each such op
// is repeated on NHWC images. In the end, an NCHW image that something still reads comes from a transpose.
#include <algorithm>

#include "executor/passes/nhwc_gradients.h"
#include "executor/passes/pass.h"

namespace scull::internal {
namespace {

// An integer convolution comes with its own transposes.
bool RestoresIntegerResult(const Node& node) {
  return node.Is("transpose2") && ProducerOf(node.Input("X"), "private_integer_conv2d") != nullptr &&
         std::ranges::equal(node.Ints("axis"), kAxisInNhwc);
}

class ChannelsLast {
 public:
  explicit ChannelsLast(NhwcImages& images) : images_(images) {}

  void Convert(Rewriter& op) {
    const Node& node = op.node();
    const OpInfo& info = *node.info;
    if (node.inputs.all().empty()) return;
    if (const OpInfo* forward = FindForward(node)) return ConvertGradient(images_, op, *forward);
    if (!node.result()) return;
    if (!info.layout_attr.empty()) return ConvertImageOp(op);
    if (info.Is(kBroadcasts)) return ConvertElementwise(op);
    if (RestoresIntegerResult(node)) return images_.NoteNative(node.result(), op["X"]);
    if (!ReadsNativeImages(node)) return ConvertShuffle(op);
    if (info.Is(kPointwise)) return Transplant(op, {});
    if (node.Is("transpose2")) return ConvertTranspose(op);
    // A tensor could override the axes.
    if (info.axes_attr.empty() || node.inputs.all().size() != node.inputs[0].size()) return;
    if (const auto attrs = MoveAxes(op, info.axes_attr)) Transplant(op, *attrs);
  }

 private:
  bool ReadsNativeImages(const Node& node) const {
    return std::ranges::any_of(node.inputs[0], [&](Value value) { return images_.IsNative(value); }) &&
           std::ranges::all_of(node.inputs[0], [&](Value value) { return images_.IsPlainImage(value); });
  }

  // The op again, on the NHWC forms of its first slot's images, unless `inputs` has others.
  void Transplant(Rewriter& op, const AttributeMap& attrs, Builder::Arguments inputs = {}) {
    const Node& node = op.node();
    if (inputs.empty()) {
      std::vector<Value> images;
      for (const Value image : node.inputs[0]) images.push_back(images_.AsNhwc(op, image));
      inputs.emplace_back(node.info->inputs[0].name, std::move(images));
    }
    const Node& repeated = op.Repeat(inputs, attrs);
    const auto is_image = [](Value output) { return !output || output.rank() == 4; };
    if (!node.info->axes_attr.empty() && !std::ranges::all_of(repeated.outputs[0], is_image)) return;
    for (size_t i = 0; i < node.outputs.all().size(); ++i) {
      const Value old = node.outputs.all()[i];
      if (!old || old->uses.empty()) continue;
      i < node.outputs[0].size() ? images_.NoteNative(old, repeated.outputs.all()[i])
                                 : op.graph().Replace(old, repeated.outputs.all()[i]);
    }
  }

  // Convolutions start a stretch of NHWC images, and the others only follow.
  void ConvertImageOp(Rewriter& op) {
    const Node& node = op.node();
    const Value filter = node.HasInput("Filter") ? op["Filter"] : Value();
    const bool starts =
        filter && filter.dtype() == DType::kFloat32 && filter.rank() == 4 && filter.shape().Count() != 0;
    if ((starts || images_.IsNative(node.inputs.First(0))) && IsChannelsFirst(op, node.info->layout_attr))
      Transplant(op, {{node.info->layout_attr, "NHWC"}});
  }

  void ConvertElementwise(Rewriter& op) {
    const bool is_first = images_.IsNative(op["X"]);
    if (!is_first && !images_.IsNative(op["Y"])) return;
    const Value other = op[is_first ? "Y" : "X"];
    const auto new_axes = FindNewAxes(op, other);
    if (!new_axes) return;
    Transplant(op, {{"axis", -1}},
               {{is_first ? "X" : "Y", images_.AsNhwc(op, op[is_first ? "X" : "Y"])},
                {is_first ? "Y" : "X", images_.OperandAsNhwc(op, other, *new_axes)}});
  }

  void ConvertTranspose(Rewriter& op) {
    std::vector<int64_t> axes = op.Ints("axis");
    if (axes.size() != 4 || std::ranges::any_of(axes, [](int64_t axis) { return axis < 0 || axis >= 4; }))
      return;
    if (!op.node().HasOnlyResult()) return;
    for (int64_t& axis : axes) axis = kAxisInNhwc[axis];
    const Value nhwc = images_.AsNhwc(op, op["X"]);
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
    if (grouping == nullptr || !images_.IsNative(grouping->Input("X"))) return;
    // The three ops stay, for their shape rules alone.
    const Builder::Arguments inputs{{"X", images_.AsNhwc(op, grouping->Input("X"))},
                                    {"Grouped", grouping->result()},
                                    {"Result", op.Repeat().result()}};
    images_.NoteNative(result, op.Call("private_shuffle", inputs));
  }

  NhwcImages& images_;
};

void KeepChannelsLast(Graph& graph, const PlanOptions& /*options*/) {
  NhwcImages images;
  ChannelsLast converter(images);
  Rewrite(graph, [&](Rewriter& op) { converter.Convert(op); });
  images.Restore(graph);
}

const PassRegistration kPass =
    Pass{.name = "channels_last", .stage = Stage::kLayout, .targets = kForAll, .run = KeepChannelsLast};

}  // namespace
}  // namespace scull::internal
