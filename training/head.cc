#include "training/head.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "framework/dataflow.h"
#include "framework/elements.h"
#include "framework/registry.h"
#include "framework/split_mix.h"
#include "training/program_edits.h"

namespace scull::internal {
namespace {

// Walks back from the output.
struct Head {
  Head(const Model& model, const std::string& output) {
    std::string name = output;
    const std::vector<Op>& ops = model.program.blocks[0].ops;
    for (size_t position = ops.size(); position-- > 0 && weights.empty();) {
      const Op& op = ops[position];
      if (!Writes(op, name)) continue;
      positions.push_back(position);
      const auto stored = [&](const char* slot) { return FindStored(model, op, slot); };
      if (IsOneOf(op, {"conv2d", "conv2d_transpose"})) {
        weights = stored("Filter");
        axis = op.type == "conv2d" ? 0 : 1;
      } else if (IsMatrixProduct(op) || op.type == "fc") {
        weights = stored(op.type == "fc" ? "W" : "Y");
        axis = (op.type == "matmul_v2" && AttrOf(op, "trans_y") == true) ||
                       (op.type == "matmul" && AttrOf(op, "transpose_Y") == true)
                   ? 0
                   : 1;
        if (op.type == "fc" && HasInput(op, "Bias")) biases.push_back(stored("Bias"));
      } else if (op.type == "elementwise_add" && !stored("Y").empty()) {
        biases.push_back(stored("Y"));
      } else {
        SCULL_CHECK(TreatsClassesAlike(op),
                    "its head cannot be found, as '{}' comes from {} and not from one last layer", name,
                    op.type);
      }
      if (HasInput(op, "X")) name = op.inputs.at("X")[0];
    }
    SCULL_CHECK(!weights.empty(), "its head cannot be found, as no layer with stored weights leads to '{}'",
                output);
    classes = model.parameters.at(weights).shape()[axis];
  }

  static bool TreatsClassesAlike(const Op& op) {
    const OpInfo* info = FindOp(op.type);
    return info != nullptr && HasInput(op, "X") && op.inputs.at("X").size() == 1 &&
           (info->Is(kPointwise) || info->Is(kView) || op.type.find("_interp") != std::string::npos ||
            IsOneOf(op, {"arg_max", "cast", "dropout", "log_softmax", "pool2d", "reduce_mean",
                         "sequence_pool", "softmax", "transpose", "transpose2"}));
  }

  // The parameter in that slot, which JSON programs reshape first. Empty if it is computed.
  std::string FindStored(const Model& model, const Op& op, const char* slot) {
    if (!HasInput(op, slot)) return "";
    std::string name = op.inputs.at(slot)[0];
    for (size_t position = model.program.blocks[0].ops.size(); position-- > 0;) {
      const Op& writer = model.program.blocks[0].ops[position];
      if (!Writes(writer, name) || !IsReshape(writer)) continue;
      positions.push_back(position);
      name = writer.inputs.at("X")[0];
    }
    return model.parameters.contains(name) ? name : "";
  }

  std::string weights;
  int axis = 0;  // That of the classes in the weights.
  int64_t classes = 0;
  std::vector<std::string> biases;
  std::vector<size_t> positions;  // Of the ops from the layer on.
};

// `spread` bounds the random weights of the new classes.
Tensor Regroup(const Tensor& old, int axis, std::span<const int64_t> origins, double spread, uint64_t seed) {
  Shape shape = old.shape();
  const int64_t classes = std::exchange(shape[axis], std::ssize(origins));
  const int64_t inner = shape.Count(axis + 1, shape.rank());
  std::vector<double> values(shape.Count());
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t origin = origins[i / inner % shape[axis]];
    values[i] = origin >= 0 ? static_cast<double>(ReadElement(
                                  old, (i / inner / shape[axis] * classes + origin) * inner + i % inner))
                            : spread * (static_cast<double>(SplitMix(seed, i) >> 11) * 0x1p-52 - 1);
  }
  return ConvertTensor(Tensor::From(values, shape), old.dtype());
}

}  // namespace

int64_t CountClasses(const Model& model, const std::string& output) { return Head(model, output).classes; }

void ReplaceHead(Model& model, const std::string& output, std::span<const int64_t> origins, uint64_t seed) {
  const Head head(model, output);
  Block& block = model.program.blocks[0];
  const auto replace = [&](const std::string& name, int axis, double spread) {
    const auto reads = [&](const Op& op) {
      return std::ranges::any_of(op.inputs,
                                 [&](const auto& slot) { return std::ranges::count(slot.second, name) > 0; });
    };
    SCULL_CHECK(std::ranges::count_if(block.ops, reads) == 1,
                "its head cannot be replaced, as another layer uses '{}' too", name);
    Tensor& value = model.parameters.at(name);
    value = Regroup(value, axis, origins, spread, seed);
    block.vars.at(name).type.shape = value.shape();
  };
  // Small, so that the first steps do not undo what the other layers know.
  const int64_t inputs = model.parameters.at(head.weights).size() / std::max<int64_t>(head.classes, 1);
  replace(head.weights, head.axis, 1 / std::sqrt(static_cast<double>(inputs)));
  for (const std::string& bias : head.biases) {
    const Shape shape = model.parameters.at(bias).shape();
    const auto axis = std::ranges::find(shape, head.classes) - shape.begin();
    SCULL_CHECK(axis < shape.rank(), "its head has {} classes, but the bias '{}' has shape {}", head.classes,
                bias, shape);
    replace(bias, static_cast<int>(axis), 0);
  }
  // Reshapes may spell out the number of classes, and variables declare it.
  for (const size_t position : head.positions) {
    Op& op = block.ops[position];
    if (const auto sizes = op.attrs.find("shape"); sizes != op.attrs.end()) {
      std::vector<Attribute::Element> elements(sizes->second.elements().begin(),
                                               sizes->second.elements().end());
      std::ranges::replace(elements, Attribute::Element(head.classes),
                           Attribute::Element(std::ssize(origins)));
      sizes->second = Attribute(sizes->second.type(), std::move(elements));
    }
  }
  for (const size_t position : std::set(head.positions.begin(), head.positions.end())) {
    ForEachVariable(block.ops[position].outputs, [&](const std::string& name) {
      if (const TensorType type = InferTypeOf(model.program, name); type.known())
        block.vars[name].type = type;
    });
  }
}

}  // namespace scull::internal
