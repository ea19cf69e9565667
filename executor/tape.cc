#include <functional>
#include <iterator>
#include <utility>

#include "executor/eager_state.h"
#include "framework/dataflow.h"
#include "framework/gradients.h"
#include "scull/transforms.h"

namespace scull {
namespace internal {
namespace {

// The tape would take the view for a constant, and silently lose a part of the gradient.
void CheckIsNoView(const Tensor& view, const Tensor& original) {
  const std::less<> precedes;
  const bool overlaps = view.size() > 0 && original.size() > 0 &&
                        precedes(view.bytes(), original.bytes() + original.byte_size()) &&
                        precedes(original.bytes(), view.bytes() + view.byte_size());
  SCULL_CHECK(
      !overlaps,
      "a tensor of {} was turned into one of {} outside the tape, which cannot follow that. Use an op "
      "such as reshape2, slice or lod_reset, or else a copy",
      original.type(), view.type());
}

}  // namespace

const std::string* Recording::Find(const Tensor& tensor) const {
  for (auto [entry, end] = names_.equal_range(tensor.bytes()); entry != end; ++entry) {
    if (values_.at(entry->second).type() == tensor.type()) return &entry->second;
  }
  return nullptr;
}

void Recording::CheckIsUnaliased(const std::string& name) const {
  for (const std::string& input : program_.feeds) {
    if (input != name) CheckIsNoView(values_.at(input), values_.at(name));
  }
}

std::string Recording::Declare(const Tensor& tensor) {
  std::string name = Format("tensor {}", values_.size());
  program_.blocks[0].vars[name] = VarLike(tensor);
  values_[name] = tensor;
  names_.emplace(tensor.bytes(), name);
  return name;
}

std::string Recording::NameInput(const Tensor& tensor) {
  if (const std::string* name = Find(tensor)) return *name;
  const auto behind = results_.lower_bound(tensor.bytes() + tensor.byte_size());
  if (behind != results_.begin()) CheckIsNoView(tensor, *std::prev(behind)->second);
  return program_.feeds.emplace_back(Declare(tensor));
}

void Recording::Add(Op op, const TensorMap& inputs, const TensorMap& outputs, uint64_t random_state) {
  ForEachVariable(op.inputs, [&](std::string& name) { name = NameInput(inputs.at(name)); });
  ForEachVariable(op.outputs, [&](std::string& name) {
    name = Declare(outputs.at(name));
    random_states_[name] = random_state;
    if (const Tensor& result = values_.at(name); result.size() > 0) results_[result.bytes()] = &result;
  });
  program_.blocks[0].ops.push_back(std::move(op));
}

}  // namespace internal

namespace {

using Names = std::vector<std::string>;

Names NamesOf(const std::vector<Tensor>& tensors, const internal::Recording& recording, const char* role) {
  Names names;
  for (const Tensor& tensor : tensors) {
    const std::string* name = recording.Find(tensor);
    SCULL_CHECK(name != nullptr, "no call on this tape took or returned {}[{}], {}", role, names.size(),
                tensor.type());
    SCULL_CHECK(IsFloat(tensor.dtype()), "{}[{}] is {}, and only floats have gradients", role, names.size(),
                tensor.dtype());
    names.push_back(*name);
  }
  return names;
}

}  // namespace

Tape::Tape(const EagerOptions& options) : Eager(options) {
  state_->recording = std::make_unique<internal::Recording>();
}

std::vector<Tensor> Tape::Gradients(const std::vector<Tensor>& of, const std::vector<Tensor>& wrt,
                                    const std::vector<Tensor>& weights) {
  SCULL_CHECK(weights.empty() || weights.size() == of.size(), "there are {} weights for {} tensors",
              weights.size(), of.size());
  const internal::Recording& recording = *state_->recording;
  const Names sources = NamesOf(wrt, recording, "wrt");
  for (const std::string& name : sources) recording.CheckIsUnaliased(name);
  const Names listed = NamesOf(of, recording, "of");

  Names targets;
  TensorMap values = recording.values();
  for (size_t i = 0; i < of.size(); ++i) {
    Tensor weight = weights.empty() ? Call("fill_any_like", {{"X", {of[i]}}}, {{"value", 1.0F}}) : weights[i];
    SCULL_CHECK(weight.dtype() == of[i].dtype() && weight.shape() == of[i].shape(),
                "weights[{}] is {}, but of[{}] is {}", i, weight.type(), i, of[i].type());
    const auto [entry, is_new] = values.try_emplace(internal::GradName(listed[i]), weight);
    if (is_new) targets.push_back(listed[i]);
    if (!is_new) entry->second = Call("sum", {{"X", {entry->second, weight}}});
  }

  const Program program = AppendBackward(recording.program(), targets, sources);
  for (const size_t position : internal::FindNeededOps(program)) {
    const Op& op = program.blocks[0].ops[position];
    const std::string* recorded = nullptr;
    bool lacks_output = false;
    internal::ForEachVariable(op.outputs, [&](const std::string& name) {
      if (recording.values().contains(name)) recorded = &name;
      lacks_output |= recorded != &name;
    });
    if (recorded == nullptr) {
      for (auto& [name, value] : state_->Run(op, values)) values[name] = std::move(value);
    } else if (lacks_output) {
      // The gradient needs an output that the call left out, such as dropout's mask. So repeat the call.
      uint64_t& random_state = state_->workspace->random_state;
      const uint64_t next_state = std::exchange(random_state, recording.RandomStateOf(*recorded));
      values.merge(state_->Run(op, values));
      random_state = next_state;
    }
  }

  std::vector<Tensor> gradients;
  gradients.reserve(sources.size());
  for (const std::string& name : sources) gradients.push_back(values.at(internal::GradName(name)));
  return gradients;
}

}  // namespace scull
