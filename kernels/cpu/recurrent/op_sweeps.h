#pragma once

#include <memory>
#include <vector>

#include "kernels/cpu/optional_data.h"
#include "kernels/cpu/recurrent/sweep.h"
#include "kernels/cpu/sequence/sequences.h"
#include "kernels/dropout_mask.h"

// Reads the sweeps of rnn, lstm and gru from their inputs, which their grad ops have too. Where the states go
// is left open.
namespace scull::cpu {

// By the weights' position among the op's matrices. An entry is null if its weights are not constant.
using PackedWeights = std::vector<std::shared_ptr<const Panels<float>>>;

template <typename T>
const Panels<T>* FindPacked(const KernelContext& ctx, size_t index) {
  if constexpr (std::is_same_v<T, float>) {
    if (const auto* packed = ctx.Prepared<PackedWeights>()) return (*packed)[index].get();
  }
  return nullptr;
}

template <typename T>
MatrixView<T> WholeMatrix(const Tensor& tensor) {
  return {tensor.data<T>(), tensor.shape()[0], tensor.shape()[1]};
}

// The gates' matrix, and then the candidate's.
template <typename T>
std::array<MatrixView<T>, 2> GruMatrices(const Tensor& weight) {
  const int64_t width = weight.shape()[0];
  return {{{weight.data<T>(), width, 2 * width}, {weight.data<T>() + 2 * width * width, width, width}}};
}

inline Activation::Kind ReadActivation(const KernelContext& ctx, Name attribute) {
  const std::string& name = ctx.String(attribute);
  if (name == "sigmoid") return Activation::Kind::kSigmoid;
  if (name == "tanh") return Activation::Kind::kTanh;
  return name == "relu" ? Activation::Kind::kRelu : Activation::Kind::kNone;
}

// Completes the sweep of lstm or gru with what they have in common.
template <typename T>
Sweep<T> AlongLod(const KernelContext& ctx, Sweep<T> sweep) {
  constexpr int kSigmoidLimit = 13;
  sweep.cell.gate = ReadActivation(ctx, "gate_activation");
  sweep.cell.sigmoid_limit = kSigmoidLimit;
  sweep.is_reversed = ctx.Bool("is_reverse");
  sweep.input = ctx.Input("Input").data<T>();
  sweep.hidden = {.initial = DataOrNull<T>(ctx.OptionalInput("H0")), .stride = sweep.cell.width};
  return sweep;
}

template <typename T>
Sweep<T> SweepOfLstm(const KernelContext& ctx) {
  const MatrixView<T> weight = WholeMatrix<T>(ctx.Input("Weight"));
  const T* bias = ctx.Input("Bias").data<T>();
  return AlongLod<T>(ctx,
                     {.cell = {.kind = CellKind::kLstm,
                               .width = weight.rows,
                               .candidate = ReadActivation(ctx, "candidate_activation"),
                               .memory = ReadActivation(ctx, "cell_activation"),
                               .blocks = {.input = 1, .forget = 2, .candidate = 0},
                               .peepholes = ctx.Bool("use_peepholes") ? bias + weight.columns : nullptr},
                      .of_state = {weight, bias, FindPacked<T>(ctx, 0)},
                      .memory = {.initial = DataOrNull<T>(ctx.OptionalInput("C0")), .stride = weight.rows}});
}

template <typename T>
Sweep<T> SweepOfGru(const KernelContext& ctx) {
  const auto [gates, candidate] = GruMatrices<T>(ctx.Input("Weight"));
  const T* bias = DataOrNull<T>(ctx.OptionalInput("Bias"));
  const T* candidate_bias = bias != nullptr ? bias + gates.columns : nullptr;
  return AlongLod<T>(ctx, {.cell = {.kind = CellKind::kGruResetBefore,
                                    .width = gates.rows,
                                    .candidate = ReadActivation(ctx, "activation"),
                                    .update_keeps_old_state = ctx.Bool("origin_mode")},
                           .of_state = {gates, bias, FindPacked<T>(ctx, 0)},
                           .of_reset_state = {candidate, candidate_bias, FindPacked<T>(ctx, 1)}});
}

inline std::span<Sequence> ListLodSequences(const KernelContext& ctx) {
  const Lod::Offsets& offsets = ctx.Input("Input").lod()[0];
  const int64_t count = std::ssize(offsets) - 1;
  auto* sequences = ctx.cpu().Scratch<Sequence>(count);
  for (int64_t i = 0; i < count; ++i) sequences[i] = {i, offsets[i], 1, offsets[i + 1] - offsets[i]};
  return {sequences, sequences + count};
}

inline std::span<Sequence> ListPaddedSequences(const KernelContext& ctx) {
  const int64_t steps = ctx.Input("Input").shape()[0];
  const int64_t count = ctx.Input("Input").shape()[1];
  const Tensor* lengths = ctx.OptionalInput("SequenceLength");
  auto* sequences = ctx.cpu().Scratch<Sequence>(count);
  for (int64_t i = 0; i < count; ++i) {
    sequences[i] = {i, i, count,
                    lengths == nullptr ? steps : ReadLength(Integers(*lengths), i, steps, "SequenceLength")};
  }
  return {sequences, sequences + count};
}

// The layers of an rnn op. A cell is one direction of one layer.
template <typename T>
class RnnLayers {
 public:
  explicit RnnLayers(const KernelContext& ctx)
      : ctx_(ctx), directions_(ctx.Bool("is_bidirec") ? 2 : 1), width_(ctx.Int("hidden_size")) {}

  int64_t count() const { return ctx_.Int("num_layers"); }
  int64_t directions() const { return directions_; }
  int64_t width() const { return width_; }
  bool drops() const { return !ctx_.Bool("is_test") && ctx_.Float("dropout_prob") > 0; }

  // A cell's rows in entry `part` of a list that is shaped like PreState. Null if there is none.
  template <typename Tensors>
  auto* StateOf(int64_t cell, const Tensors& states, size_t part) const {
    auto* data = DataOrNull<T>(part < states.size() ? states[part] : nullptr);
    return data == nullptr ? data : data + cell * states[part]->shape().Count(1, 3);
  }

  Sweep<T> SweepOf(int64_t cell, const T* input) const {
    const std::string& mode = ctx_.String("mode");
    const auto weights = ctx_.Inputs("WeightList");
    const auto projection = [&](size_t at) {
      return Projection<T>{WholeMatrix<T>(*weights[at]).Transposed(),
                           weights[weights.size() / 2 + at]->template data<T>(), FindPacked<T>(ctx_, at)};
    };
    return {.cell = {.kind = mode == "LSTM"  ? CellKind::kLstm
                             : mode == "GRU" ? CellKind::kGru
                                             : CellKind::kPlain,
                     .width = width_,
                     .candidate = mode == "RNN_RELU" ? Activation::Kind::kRelu : Activation::Kind::kTanh},
            .is_reversed = cell % directions_ == 1,
            .input = input,
            .of_input = projection(2 * cell),
            .of_state = projection(2 * cell + 1),
            .hidden = {.initial = StateOf(cell, ctx_.Inputs("PreState"), 0), .stride = directions_ * width_},
            .memory = {.initial = StateOf(cell, ctx_.Inputs("PreState"), 1)}};
  }

  // Leaves the padding in `output` as it is.
  void Run(int64_t layer, SweepRunner<T> run, std::span<Sequence> sequences, const T* input,
           std::span<T> output, std::span<Tensor* const> last_states = {}) const {
    std::array<Sweep<T>, 2> sweeps;
    for (int64_t direction = 0; direction < directions_; ++direction) {
      const int64_t cell = layer * directions_ + direction;
      Sweep<T>& sweep = sweeps[direction] = SweepOf(cell, input);
      sweep.hidden.each_step = output.empty() ? nullptr : output.data() + direction * width_;
      sweep.hidden.last = StateOf(cell, last_states, 0);
      sweep.memory.last = StateOf(cell, last_states, 1);
    }
    run(ctx_.cpu(), std::span(sweeps).first(directions_), sequences);
  }

  void DropSome(uint64_t seed, std::span<T> values) const {
    const RandomMask mask(ctx_, seed);
    const auto kept = static_cast<T>(1 - ctx_.Float("dropout_prob"));
    for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = mask.Stays(i) ? values[i] / kept : 0;
  }

 private:
  const KernelContext& ctx_;
  int64_t directions_;
  int64_t width_;
};

}  // namespace scull::cpu
