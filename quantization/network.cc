#include "quantization/network.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "executor/passes/linear_form.h"
#include "framework/dataflow.h"
#include "framework/graph/import.h"
#include "framework/graph/infer_types.h"

namespace scull::quantization {
namespace {

using internal::Node;

Site SiteOf(Value value) {
  return {value->variable,
          value->producer == nullptr ? 0 : static_cast<size_t>(value->producer->origin.position) + 1};
}

// The inputs whose elements it reads, or its body does.
std::vector<Value> ListOperands(const Node& node) {
  std::vector<Value> operands;
  if (node.body) {
    ForEachRead(node, [&](Value value) { operands.push_back(value); });
    return operands;
  }
  for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
    if (!node.info->inputs[slot].Has(kNoNeedBuffer))
      operands.insert(operands.end(), node.inputs[slot].begin(), node.inputs[slot].end());
  }
  return operands;
}

struct Product {
  Layer layer;
  Channels inputs;
};

std::optional<Product> ReadConvolution(const Node& node, const Shape& filter, Layer layer) {
  if (filter.rank() != 4) return std::nullopt;
  const int axis = node.String("data_format") == "NHWC" ? -1 : -3;
  const int operand_axis = axis == -1 ? -1 : 1;
  layer.outputs = {axis, filter[0], operand_axis};
  layer.groups = node.Int("groups");
  layer.pads = node.String("padding_algorithm") == "SAME" ||
               std::ranges::any_of(node.Ints("paddings"), [](int64_t size) { return size != 0; });
  return Product{layer, {axis, filter[1] * layer.groups, operand_axis}};
}

std::optional<Product> ReadMatrixProduct(const Node& node, const Shape& matrix, Layer layer) {
  if (matrix.rank() != 2 || !internal::ReadLinearForm(node)) return std::nullopt;
  const bool is_transposed = !node.Is("mul") && node.Bool(node.Is("matmul") ? "transpose_Y" : "trans_y");
  layer.weights_axis = is_transposed ? 0 : 1;
  layer.outputs = {-1, matrix[layer.weights_axis]};
  Channels inputs{-1, matrix[1 - layer.weights_axis]};
  if (node.Is("mul")) {
    const Value x = node.Input("X");
    const auto first = static_cast<int>(node.Int("x_num_col_dims"));
    if (first >= x.rank()) return std::nullopt;
    if (first < x.rank() - 1) inputs = {first - x.rank(), x.shape()[first], first};
  }
  return inputs.count > 0 ? std::optional(Product{layer, inputs}) : std::nullopt;
}

std::optional<Product> ReadProduct(const Node& node) {
  Layer layer{
      static_cast<size_t>(node.origin.position), 0, "", {}, node.Is("conv2d") || node.Is("depthwise_conv2d")};
  if (!layer.is_convolution && !node.Is("mul") && !node.Is("matmul") && !node.Is("matmul_v2"))
    return std::nullopt;
  const Value weights = node.Input(layer.weights_slot());
  if (node.inputs.all().size() != 2 || !weights->constant || weights->constant->dtype() != DType::kFloat32 ||
      weights->constant->size() == 0 || node.Input(layer.input_slot()).dtype() != DType::kFloat32)
    return std::nullopt;
  layer.weights = weights->variable;
  return (layer.is_convolution ? ReadConvolution : ReadMatrixProduct)(node, weights->constant->shape(),
                                                                      layer);
}

class Surveyor {
 public:
  Surveyor(internal::Graph& graph, Network& network)
      : graph_(graph), network_(network), kinds_(graph.value_count()) {
    for (const Value feed : graph.root().parameters) kinds_[feed->id] = Kind::kExact;
  }

  void Survey() {
    for (const Node* node : ListNodes(graph_.root())) Visit(*node);
    std::ranges::for_each(graph_.root().results(), [&](Value fetch) { Judge(fetch); });
    for (size_t i = 0; i < inputs_.size(); ++i) DescribeSurroundings(inputs_[i], network_.inputs[i]);
  }

 private:
  // How a value responds to a small error in the layers. That of an op's result is the last among its
  // operands'.
  enum class Kind : uint8_t { kConstant, kExact, kContinuous, kDecided };

  Kind KindOf(Value value) const { return value ? kinds_[value->id] : Kind::kConstant; }

  void Visit(const Node& node) {
    const std::vector<Value> operands = ListOperands(node);
    Kind kind = Kind::kConstant;
    for (const Value operand : operands) kind = std::max(kind, KindOf(operand));
    if (kind == Kind::kExact || kind == Kind::kContinuous) {
      if (const std::optional<Product> product = ReadProduct(node)) {
        AddLayer(node, *product);
        kind = Kind::kContinuous;
      }
    }
    const bool is_continuous = !node.body && !node.info->kernel_sizes_outputs();
    for (const Value output : node.outputs.all()) {
      if (!output) continue;
      const bool stays = is_continuous && output.dtype() == DType::kFloat32 && !output.type().is_array;
      kinds_[output->id] = kind == Kind::kContinuous && !stays ? Kind::kDecided : kind;
      if (kinds_[output->id] == Kind::kDecided && !output->uses.empty())
        std::ranges::for_each(operands, [&](Value operand) { Judge(operand); });
    }
  }

  void Judge(Value value) {
    if (KindOf(value) != Kind::kContinuous || std::ranges::count(judged_, value) > 0) return;
    judged_.push_back(value);
    network_.judged.push_back(SiteOf(value));
    JudgeParts(value);
  }

  // In a value that joins scores with boxes, or that holds a mask, the large numbers would hide the others'
  // error.
  void JudgeParts(Value value) {
    for (const Node* node = value->producer; node != nullptr; node = node->inputs.First(0)->producer) {
      std::vector<Value> parts = ListOperands(*node);
      std::erase_if(parts, [&](Value part) { return KindOf(part) != Kind::kContinuous; });
      const bool shifts = (node->Is("elementwise_add") || node->Is("elementwise_sub")) && parts.size() == 1;
      if (shifts || node->Is("concat") || node->Is("stack") || node->Is("where"))
        return void(std::ranges::for_each(parts, [&](Value part) { Judge(part); }));
      if (parts.empty() || !node->info->Is(kMovesOnly)) return;
    }
  }

  void AddLayer(const Node& node, Product product) {
    const Value x = node.Input(product.layer.input_slot());
    size_t& index = product.layer.input;
    while (index < inputs_.size() &&
           (inputs_[index] != x || network_.inputs[index].channels != product.inputs))
      ++index;
    if (index == inputs_.size()) {
      inputs_.push_back(x);
      network_.inputs.push_back({SiteOf(x), product.inputs});
    }
    network_.inputs[index].layers.push_back(network_.layers.size());
    network_.layers.push_back(product.layer);
    input_of_[&node] = index;
  }

  void DescribeSurroundings(Value value, LayerInput& input) const {
    bool can_share = std::ranges::count(inputs_, value) == 1;
    for (const internal::Use& use : value->uses) {
      const Node& reader = *use.node;
      const bool is_fetch = &reader == &reader.region->yield();
      if (!is_fetch && (input_of_.contains(&reader) || std::ranges::count(ListOperands(reader), value) == 0))
        continue;
      input.has_other_readers = true;
      can_share = can_share && !is_fetch && reader.region == &graph_.root() &&
                  (reader.Is("elementwise_add") || reader.Is("concat") || reader.Is("pool2d"));
      input.sharers.push_back(reader.origin.position);
    }
    if (!can_share) input.sharers.clear();
  }

  internal::Graph& graph_;
  Network& network_;
  std::vector<Kind> kinds_;  // By the values' ids.
  std::vector<Value> inputs_;
  std::vector<Value> judged_;
  std::map<const Node*, size_t> input_of_;  // For each layer.
};

}  // namespace

Network::Network(Model float_model) : model(std::move(float_model)) {
  internal::Graph graph;
  TensorMap parameters = model.parameters;
  const std::vector<size_t> positions = internal::FindNeededOps(model.program);
  internal::CheckSupported(model.program, positions);
  internal::Import(model.program, positions, graph, {.parameters = &parameters});
  internal::InferTypesFromDeclared(graph);
  Surveyor(graph, *this).Survey();
  SCULL_CHECK(
      !layers.empty(),
      "there is no layer to quantize: a conv2d, depthwise_conv2d, mul, matmul or matmul_v2 outside of "
      "loops, whose weights are a float32 parameter. Is the model quantized already, or in half precision, "
      "or do "
      "its weights pass through another op first, as those of a Conv1D do?");
}

}  // namespace scull::quantization
