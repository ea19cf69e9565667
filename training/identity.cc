#include "training/identity.h"

#include <algorithm>

#include "formats/mapped_file.h"
#include "formats/parameter_marks.h"
#include "framework/messages.h"
#include "framework/split_mix.h"
#include "training/optimizer.h"
#include "training/program_edits.h"
#include "training/streamed_rows.h"

namespace scull::internal {
namespace {

// Stands before a program's hash, and counts the ways in which scull has read files. The first has no prefix.
constexpr char kReading[] = "2:";

// Checkpoints store these hashes, so they must never change.
class Fnv1a {
 public:
  uint64_t value() const { return value_; }

  Fnv1a& Add(std::span<const std::byte> bytes) {
    for (const std::byte next : bytes) value_ = (value_ ^ std::to_integer<uint64_t>(next)) * 0x100000001b3;
    return *this;
  }

 private:
  uint64_t value_ = 0xcbf29ce484222325;
};

class Hash {
 public:
  std::string text() const { return std::to_string(value_); }

  void Add(uint64_t number) { value_ = SplitMix(value_, number); }
  void Add(std::string_view text) { AddBytes(text.data(), text.size()); }
  template <typename T>
  void AddBytes(const T* elements, size_t count) {
    Add(Fnv1a().Add(std::as_bytes(std::span(elements, count))).value());
  }

  // As AddBytes, but a mapped tensor does not come into memory as a whole.
  void AddElements(const Tensor& tensor) {
    constexpr size_t kPieceBytes = 256 << 10;
    Fnv1a hash;
    std::vector<std::byte> piece;
    for (size_t begin = 0; begin < tensor.byte_size(); begin += piece.size()) {
      piece.resize(std::min(tensor.byte_size() - begin, kPieceBytes));
      CopyBytes(tensor, begin, begin + piece.size(), piece.data());
      hash.Add(piece);
    }
    Add(hash.value());
  }

  void AddElement(const Attribute::Element& element) {
    std::visit(
        [this]<typename T>(const T& value) {
          if constexpr (std::is_same_v<T, std::string>) {
            Add(value);
          } else {
            AddBytes(&value, 1);
          }
        },
        element);
  }

 private:
  uint64_t value_ = 0;
};

bool StopsGradient(const Var& var) { return var.stop_gradient; }

std::string HashProgram(const Program& program, bool (*is_marked)(const Var&) = StopsGradient) {
  Hash hash;
  for (const Block& block : program.blocks) {
    for (const Op& op : block.ops) {
      hash.Add(op.type);
      for (const SlotMap* slots : {&op.inputs, &op.outputs}) {
        for (const auto& [slot, names] : *slots) {
          for (const std::string& name : names) hash.Add(Format("{}={}", slot, name));
        }
      }
      for (const auto& [name, attribute] : op.attrs) {
        if (name.starts_with("op_")) continue;  // These tell where and how the program was written.
        hash.Add(name);
        for (const Attribute::Element& element : attribute.elements()) hash.AddElement(element);
      }
    }
    for (const auto& [name, var] : block.vars) {
      if (var.is_parameter) hash.AddBytes(var.type.shape.begin(), var.type.shape.rank());
      if (is_marked(var)) hash.Add(name);
    }
  }
  return hash.text();
}

// Of a JSON op whose parts now have more attributes. Their results are named after it.
bool IsPartOfExpansion(const Op& op) {
  const auto results = op.outputs.find("Out");
  if (results == op.outputs.end() || results->second.empty()) return false;
  return std::ranges::any_of(std::array{"arange_", "floor_divide_", "frobenius_norm_", "linear_v2_"},
                             [&](const char* whole) { return results->second[0].starts_with(whole); });
}

void IdentifyOptimizer(const OptimizerOptions& optimizer, const TrainerOptions& options, Identity& identity) {
  constexpr std::array kSchedules{"constant", "linear", "cosine", "exponential"};
  identity["optimizer"] = NameOf(optimizer);
  identity["learning rate"] = Format("{}", optimizer.learning_rate.value_or(kDefaultLearningRate));
  std::string& schedule = identity["schedule"] = kSchedules.at(static_cast<size_t>(optimizer.schedule));
  if (optimizer.schedule == Schedule::kExponential) schedule += Format(" by {}", optimizer.decay);
  if (optimizer.schedule == Schedule::kLinear || optimizer.schedule == Schedule::kCosine)
    schedule += options.epochs ? Format(" over {} epochs", *options.epochs)
                               : Format(" over {} steps", options.steps.value_or(0));
  identity["warm-up"] = Format("{}", optimizer.warmup_steps);
  identity["clipping norm"] = Format("{}", optimizer.clip_norm);
  identity["weight decay"] = Format("{}", optimizer.weight_decay);
  identity["frozen parameters"] =
      Format("[{}]", Join(optimizer.freeze)) +
      (optimizer.only.empty() ? "" : Format(" and all but [{}]", Join(optimizer.only)));
}

}  // namespace

FirstReleaseHash::FirstReleaseHash(const Model& model) {
  // A ProgramDesc without its info file, and a JSON program with the marks on its parameters alone.
  candidates_ = {
      HashProgram(model.program,
                  [](const Var& var) { return var.stop_gradient && !IsMarkedByInfoFile(var); }),
      HashProgram(model.program, [](const Var& var) { return var.stop_gradient && var.is_parameter; })};
  // The ops that reading a file now rewrites, or puts in another's place.
  const auto may_be_respelled = [](const Op& op) {
    return IsPartOfExpansion(op) ||
           IsOneOf(op, {"broadcast_tensors", "dequantize_linear", "dot", "elementwise_max", "flip",
                        "linear_interp_v2", "max_pool2d_with_index", "quantize_linear", "roll", "round",
                        "strided_slice", "thresholded_relu", "trilinear_interp_v2",
                        "truncated_gaussian_random", "where"});
  };
  is_beyond_recall_ =
      !model.parameters.empty() && std::ranges::any_of(model.program.blocks, [&](const Block& block) {
        return std::ranges::any_of(block.ops, may_be_respelled);
      });
}

bool FirstReleaseHash::Matches(const std::string& stored) const {
  return !stored.starts_with(kReading) && (is_beyond_recall_ || std::ranges::count(candidates_, stored) > 0);
}

std::string HashTensors(const TensorMap& tensors) {
  Hash hash;
  for (const auto& [name, anywhere] : tensors) {
    const Tensor tensor = anywhere.To(Device::kCpu);
    hash.Add(name);
    hash.AddBytes(tensor.shape().begin(), tensor.rank());
    for (int level = 0; level < tensor.lod().levels(); ++level)
      hash.AddBytes(tensor.lod()[level].data(), tensor.lod()[level].size());
    const RowSource* source = SourceOf(tensor);
    source != nullptr ? hash.Add(source->fingerprint) : hash.AddElements(tensor);
  }
  return hash.text();
}

std::string DescribeObjective(const Objective& objective) {
  constexpr std::array kCriteria{"",
                                 "the cross entropy of ",
                                 "the squared error of ",
                                 "the sigmoid loss of ",
                                 "the CTC loss of ",
                                 "the CRF loss of "};
  return Format("{}'{}'{}{}", kCriteria.at(static_cast<size_t>(objective.criterion)), objective.variable,
                objective.axis ? Format(" along axis {}", *objective.axis) : "",
                objective.ignore ? Format(" without the label {}", *objective.ignore) : "");
}

Identity Identify(const Program& program, const TensorMap& weights, const TensorMap& data) {
  return {{std::string(kProgramKey), kReading + HashProgram(program)},
          {std::string(kWeightsKey), HashTensors(weights)},
          {std::string(kDataKey), HashTensors(data)}};
}

Identity Identify(const Model& model, const TensorMap& data, const TrainerOptions& options) {
  Identity identity = Identify(model.program, model.parameters, data);
  if (options.startup) identity[std::string(kWeightsKey)] += HashProgram(*options.startup);
  identity.insert({{"loss", DescribeObjective(options.objective)},
                   {"batch", Format("{}", options.batch)},
                   {"shuffle", options.shuffle ? "on" : "off"},
                   {"seed", Format("{}", options.seed)}});
  OptimizerOptions optimizer = options.optimizer.value_or(OptimizerOptions());
  // A program that brings its own optimizer is recorded with the defaults, which then stand for its own.
  const bool has_own = HasUpdateOps(model.program);
  if (has_own) optimizer.name.clear();
  IdentifyOptimizer(optimizer, options, identity);
  if (has_own && optimizer.learning_rate) identity["learning rate"] += " in place of the program's";
  return identity;
}

void CheckSameOnAllRanks(Ranks& ranks, const Identity& identity) {
  const std::map<std::string_view, const char*> hashed{
      {kProgramKey, "another model"},
      {kWeightsKey, "a model with other weights, or another startup program,"},
      {kDataKey, "another data set"}};
  for (const auto& [name, value] : identity) {
    const std::vector<std::string> values = ranks.Gather("the comparison of their " + name, value);
    for (size_t rank = 1; rank < values.size(); ++rank) {
      if (values[rank] == values[0]) continue;
      if (hashed.contains(name)) Fail("rank {} was given {} than rank 0", rank, hashed.at(name));
      Fail("the ranks' settings differ: rank {} has {} {}, but rank 0 has {}", rank, name, values[rank],
           values[0]);
    }
  }
}

}  // namespace scull::internal
