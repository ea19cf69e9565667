#include "training/trainable.h"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "formats/parameter_marks.h"
#include "framework/dataflow.h"
#include "framework/messages.h"
#include "training/gradients.h"
#include "training/program_edits.h"

namespace scull::internal {
namespace {

using Names = std::vector<std::string>;

bool Matches(const std::string& name, const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; }

// Paddle makes up names such as linear_0.w_0 for a layer's parameters alone.
bool IsNamedAsWeight(const std::string& name) { return Matches(name, "*.[wb]_[0-9]*"); }

// And these for tensors that are none, such as buffers.
bool IsNamedAsConstant(const std::string& name) {
  constexpr std::array kPatterns{"eager_tmp_[0-9]*",     "generated_tensor_[0-9]*", "_generated_var_[0-9]*",
                                 "generated_var_[0-9]*", "dygraph_tmp_[0-9]*",      "tmp_[0-9]*",
                                 "*.tmp_[0-9]*"};
  return std::ranges::any_of(kPatterns, [&](const char* pattern) { return Matches(name, pattern); });
}

// A ProgramBuilder marks its parameters. Where a file has no such marks, the names that it makes up tell.
bool IsFromBuilder(const Program& program) {
  const std::vector<Op>& ops = program.blocks[0].ops;
  for (size_t position = 0; position < ops.size(); ++position) {
    for (const auto& [slot, names] : ops[position].outputs) {
      if (names == Names{Format("{}_{}.{}", ops[position].type, position, slot)}) return true;
    }
  }
  return false;
}

bool PreparesWeight(const Op& op) {
  return IsReshape(op) || IsCopy(op) || IsOneOf(op, {"cast", "transpose", "transpose2"});
}

bool IsWeightSlot(const Op& op, std::string_view slot) {
  constexpr auto kSlots = std::to_array<std::string_view>(
      {"Alpha", "Bias", "Filter", "PaddingData", "Scale", "Transition", "W", "Weight", "WeightList"});
  return std::ranges::count(kSlots, slot) > 0 || (slot == "Y" && IsMatrixProduct(op));
}

class Uses {
 public:
  explicit Uses(const Program& program) : program_(program), writers_(program) {
    for (const Op& op : program.blocks[0].ops) {
      for (const auto& [slot, names] : op.inputs) {
        if (!IsWeightSlot(op, slot)) continue;
        for (const std::string& name : names) weights_.insert(Origin(name));
      }
      if (op.type != "elementwise_add" || !HasInput(op, "X") || !HasInput(op, "Y")) continue;
      const std::string addend = Origin(op.inputs.at("Y")[0]);
      if (IsStoredVector(addend) && IsLinearLayer(op.inputs.at("X")[0])) weights_.insert(addend);
    }
  }

  bool ShowWeight(const std::string& name) const { return weights_.contains(name); }

 private:
  std::string Origin(std::string name) const {
    writers_.FindSource(name, PreparesWeight);
    return name;
  }

  const Var* Stored(const std::string& name) const {
    const auto var = program_.blocks[0].vars.find(name);
    return var != program_.blocks[0].vars.end() && var->second.is_parameter ? &var->second : nullptr;
  }

  bool IsStoredVector(const std::string& name) const {
    const Var* var = Stored(name);
    if (var == nullptr) return false;
    const Shape& shape = var->type.shape;
    return shape.rank() == 1 || (shape.rank() == 2 && shape[0] == 1);
  }

  // Paddle's fc of several inputs adds up their products first.
  bool IsLinearLayer(std::string name) const {
    const Op* source =
        writers_.FindSource(name, [](const Op& op) { return IsReshape(op) || op.type == "sum"; });
    if (source == nullptr) return false;
    return HasInput(*source, "Filter") ||
           (IsMatrixProduct(*source) && Stored(Origin(source->inputs.at("Y")[0])) != nullptr);
  }

  const Program& program_;
  const Writers writers_;
  std::set<std::string> weights_;
};

// Takes them out of the parameters.
Names TakeConstants(const Program& program, Names& parameters) {
  const auto is_marked = [&](const std::string& name) {
    return MarkOf(program.blocks[0].vars.at(name)) == Mark::kTrainable;
  };
  if (std::ranges::all_of(parameters, is_marked) || IsFromBuilder(program)) return {};
  const Uses uses(program);
  Names constants;
  std::erase_if(parameters, [&](const std::string& name) {
    if (is_marked(name) || IsNamedAsWeight(name) || (uses.ShowWeight(name) && !IsNamedAsConstant(name)))
      return false;
    constants.push_back(name);
    return true;
  });
  return constants;
}

}  // namespace

Names MatchParameters(const Program& program, const Names& patterns, std::string_view purpose) {
  Names parameters;
  for (const auto& [name, var] : program.blocks[0].vars) {
    if (var.is_parameter) parameters.push_back(name);
  }
  Names matched;
  for (const std::string& pattern : patterns) {
    const size_t before = matched.size();
    std::ranges::copy_if(parameters, std::back_inserter(matched), [&](const std::string& name) {
      return name == pattern || Matches(name, pattern.c_str());
    });
    SCULL_CHECK(matched.size() > before, "no parameter matches '{}', which is to be {}. There are {}",
                pattern, purpose, ListSome(parameters));
  }
  return matched;
}

Names ChooseTrained(const Program& program, const std::string& loss, const Names& frozen,
                    const WarningHandler& on_warning) {
  Names parameters = FindReachedParameters(program, loss);
  // An attached loss has no name that the user knows.
  const std::string subject =
      loss.find('@') == std::string::npos ? Format("the loss '{}'", loss) : "the loss";
  SCULL_CHECK(!parameters.empty(),
              "no parameter reaches {} through ops that have a gradient, or the model marks those as frozen, "
              "so there is nothing to train",
              subject);
  std::erase_if(parameters, [&](const std::string& name) { return std::ranges::count(frozen, name) > 0; });
  SCULL_CHECK(!parameters.empty(), "every parameter that reaches {} is frozen, so there is nothing to train",
              subject);

  const Names constants = TakeConstants(program, parameters);
  if (constants.empty()) return parameters;
  const std::string reason = Format(
      "tensors that no layer uses as its weights, and no .pdiparams.info marks as trainable, count as "
      "constants: {}",
      ListSome(constants));
  SCULL_CHECK(!parameters.empty(), "there is nothing to train: {}", reason);
  if (on_warning) on_warning(reason);
  return parameters;
}

}  // namespace scull::internal
