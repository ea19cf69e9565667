#include "training/criteria.h"

#include <algorithm>
#include <limits>

#include "executor/graph.h"
#include "framework/dataflow.h"
#include "training/program_edits.h"

namespace scull::internal {
namespace {

// A feed that the program has already, as one with a loss of its own does, serves as it is.
std::string FeedLabel(Program& program, const std::string& name, const TensorMap& data, DType dtype) {
  const auto label = data.find(name);
  SCULL_CHECK(label != data.end(), "the data have no '{}' to compare the output with", name);
  if (std::ranges::count(program.feeds, name) > 0) return name;
  const Var var{{dtype, Shape::Filled(label->second.rank(), kUnknownSize)}};
  SCULL_CHECK(program.blocks[0].vars.emplace(name, var).second,
              "the program has a variable '{}' already, so the label needs another name", name);
  program.feeds.push_back(name);
  return name;
}

bool IsSoftmaxOverLastAxis(const Op* op, int rank) {
  return op != nullptr && op->type == "softmax" &&
         (AttrOf(*op, "axis") == -1 || AttrOf(*op, "axis") == rank - 1);
}

bool HoldsProbabilities(const Program& program, const std::string& name) {
  constexpr auto kRearranging = std::to_array<std::string_view>({"reshape2", "squeeze2", "unsqueeze2"});
  const Op* source = FindSource(program, name);
  for (const Op* last = nullptr;
       source != nullptr && source != last && std::ranges::count(kRearranging, source->type) > 0;)
    source = FindSource(program, (last = source)->inputs.at("X")[0]);
  return source != nullptr && source->type == "softmax";
}

AttachedLoss AttachCrossEntropy(Program& program, const std::string& output, int rank,
                                const std::string& label) {
  std::string scores = output;
  bool are_logits = !HoldsProbabilities(program, output);
  // The gradient is more accurate from in front of the softmax.
  if (const Op* source = FindSource(program, output);
      IsSoftmaxOverLastAxis(source, rank) && !Writes(*source, source->inputs.at("X")[0])) {
    scores = source->inputs.at("X")[0];
    are_logits = true;
  }
  Block& block = program.blocks[0];
  const std::string losses =
      Call(program, "softmax_with_cross_entropy", {{"Logits", {scores}}, {"Label", {label}}},
           {{"use_softmax", are_logits}, {"ignore_index", std::numeric_limits<int32_t>::min()}}, "Loss");
  block.ops.back().outputs["Softmax"] = {DeclareNew(block, "@SOFTMAX")};
  AttachedLoss attached{Call(program, "mean", {{"X", {losses}}})};
  if (rank != 2) return attached;

  const std::string guesses = Call(program, "top_k", {{"X", {scores}}}, {}, "Indices");
  const std::vector best = block.ops.back().outputs["Out"] = {DeclareNew(block, "@BEST")};
  attached.accuracy =
      Call(program, "accuracy", {{"Out", best}, {"Indices", {guesses}}, {"Label", {label}}}, {}, "Accuracy");
  return attached;
}

std::string AttachSquaredError(Program& program, const std::string& output, int rank, std::string label) {
  if (program.blocks[0].vars.at(label).type.shape.rank() == rank - 1)
    label = Call(program, "unsqueeze2", {{"X", {label}}}, {{"axes", std::vector{-1}}});
  // Unlike a subtraction, a sum refuses to broadcast.
  const std::string negated = Call(program, "scale", {{"X", {label}}}, {{"scale", -1.0F}});
  const std::string errors = Call(program, "sum", {{"X", {output, negated}}});
  return Call(program, "mean", {{"X", {Call(program, "square", {{"X", {errors}}})}}});
}

}  // namespace

AttachedLoss AttachLoss(Program& program, const Objective& objective, const TensorMap& data) {
  if (objective.criterion == Criterion::kOwn) return {objective.variable};
  SCULL_CHECK(!objective.variable.empty() || !program.fetches.empty(),
              "the program fetches nothing; name the variable to attach the loss to");
  const std::string output = objective.variable.empty() ? program.fetches[0] : objective.variable;
  const TensorType type = InferTypeOf(program, output);
  SCULL_CHECK(IsFloat(type.dtype) && type.shape.rank() > 0,
              "a loss needs an output of floats with a row for each example, but '{}' is {}", output, type);
  const int rank = type.shape.rank();
  if (objective.criterion == Criterion::kCrossEntropy)
    return AttachCrossEntropy(program, output, rank,
                              FeedLabel(program, objective.label, data, DType::kInt64));
  return {AttachSquaredError(program, output, rank, FeedLabel(program, objective.label, data, type.dtype))};
}

}  // namespace scull::internal
