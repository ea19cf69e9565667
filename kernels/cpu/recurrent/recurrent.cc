#include "kernels/cpu/optional_data.h"
#include "kernels/cpu/recurrent/sweep.h"
#include "kernels/cpu/sequence/sequences.h"
#include "kernels/dropout_mask.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// By the weights' position among the op's matrices. An entry is null if its weights are not constant.
using PackedWeights = std::vector<std::shared_ptr<const Panels<float>>>;

constexpr int kLodSigmoidLimit = 13;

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

// The shape rule has not run yet if the rank of another input is unknown.
bool IsConstantMatrix(const Tensor& tensor) {
  return tensor.bytes() != nullptr && tensor.dtype() == DType::kFloat32 && tensor.rank() == 2;
}

std::shared_ptr<const void> PackRnn(const PrepareContext& ctx) {
  const auto packed = std::make_shared<PackedWeights>();
  for (const Tensor* weight : ctx.Inputs("WeightList")) {
    packed->push_back(IsConstantMatrix(*weight)
                          ? Panels<float>::ForKeeping(WholeMatrix<float>(*weight).Transposed(), 1)
                          : nullptr);
  }
  return packed;
}

std::shared_ptr<const void> PackLstm(const PrepareContext& ctx) {
  const Tensor& weight = ctx.Input("Weight");
  if (!IsConstantMatrix(weight)) return nullptr;
  return std::make_shared<PackedWeights>(1, Panels<float>::ForKeeping(WholeMatrix<float>(weight), 1));
}

std::shared_ptr<const void> PackGru(const PrepareContext& ctx) {
  const Tensor& weight = ctx.Input("Weight");
  if (!IsConstantMatrix(weight) || weight.shape()[1] / 3 != weight.shape()[0]) return nullptr;
  const auto packed = std::make_shared<PackedWeights>();
  for (const MatrixView<float>& matrix : GruMatrices<float>(weight))
    packed->push_back(Panels<float>::ForKeeping(matrix, 1));
  return packed;
}

Activation::Kind ReadActivation(const KernelContext& ctx, Name attribute) {
  const std::string& name = ctx.String(attribute);
  if (name == "sigmoid") return Activation::Kind::kSigmoid;
  if (name == "tanh") return Activation::Kind::kTanh;
  return name == "relu" ? Activation::Kind::kRelu : Activation::Kind::kNone;
}

// Completes the sweep of lstm or gru with what they have in common, and runs it.
template <typename T>
void SweepAlongLod(const KernelContext& ctx, Sweep<T> sweep, SweepRunner<T> run) {
  const Tensor& input = ctx.Input("Input");
  sweep.cell.gate = ReadActivation(ctx, "gate_activation");
  sweep.cell.sigmoid_limit = kLodSigmoidLimit;
  sweep.is_reversed = ctx.Bool("is_reverse");
  sweep.input = input.data<T>();
  sweep.hidden = {DataOrNull<T>(ctx.OptionalInput("H0")), ctx.Output("Hidden").data<T>(), sweep.cell.width};
  const Lod::Offsets& offsets = input.lod()[0];
  const int64_t count = std::ssize(offsets) - 1;
  auto* sequences = ctx.cpu().Scratch<Sequence>(count);
  for (int64_t i = 0; i < count; ++i) sequences[i] = {i, offsets[i], 1, offsets[i + 1] - offsets[i]};
  run(ctx.cpu(), {&sweep, 1}, {sequences, sequences + count});
}

template <typename T>
void RunLstm(KernelContext& ctx, SweepRunner<T> run) {
  const MatrixView<T> weight = WholeMatrix<T>(ctx.Input("Weight"));
  const T* bias = ctx.Input("Bias").data<T>();
  SweepAlongLod<T>(ctx,
                   {.cell = {.kind = CellKind::kLstm,
                             .width = weight.rows,
                             .candidate = ReadActivation(ctx, "candidate_activation"),
                             .memory = ReadActivation(ctx, "cell_activation"),
                             .blocks = {.input = 1, .forget = 2, .candidate = 0},
                             .peepholes = ctx.Bool("use_peepholes") ? bias + weight.columns : nullptr},
                    .of_state = {weight, bias, FindPacked<T>(ctx, 0)},
                    .memory = {DataOrNull<T>(ctx.OptionalInput("C0")),
                               DataOrNull<T>(ctx.OptionalOutput("Cell")), weight.rows}},
                   run);
}

template <typename T>
void RunGru(KernelContext& ctx, SweepRunner<T> run) {
  const auto [gates, candidate] = GruMatrices<T>(ctx.Input("Weight"));
  const T* bias = DataOrNull<T>(ctx.OptionalInput("Bias"));
  const T* candidate_bias = bias != nullptr ? bias + gates.columns : nullptr;
  SweepAlongLod<T>(ctx,
                   {.cell = {.kind = CellKind::kGruResetBefore,
                             .width = gates.rows,
                             .candidate = ReadActivation(ctx, "activation"),
                             .update_keeps_old_state = ctx.Bool("origin_mode")},
                    .of_state = {gates, bias, FindPacked<T>(ctx, 0)},
                    .of_reset_state = {candidate, candidate_bias, FindPacked<T>(ctx, 1)}},
                   run);
}

std::span<Sequence> ListPaddedSequences(const KernelContext& ctx) {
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

// `index` counts the directions of all layers.
template <typename T>
Sweep<T> SweepOfRnn(const KernelContext& ctx, size_t index) {
  const std::string& mode = ctx.String("mode");
  const auto weights = ctx.Inputs("WeightList");
  const auto projection = [&](size_t at) {
    return Projection<T>{WholeMatrix<T>(*weights[at]).Transposed(),
                         weights[weights.size() / 2 + at]->data<T>(), FindPacked<T>(ctx, at)};
  };
  const auto state = [&](size_t part) {
    const auto initial = ctx.Inputs("PreState");
    const auto last = ctx.Outputs("State");
    if (part >= initial.size()) return StateRows<T>();
    const int64_t offset = static_cast<int64_t>(index) * initial[part]->shape().Count(1, 3);
    const bool is_wanted = part < last.size() && last[part] != nullptr;
    return StateRows<T>{.initial = initial[part]->data<T>() + offset,
                        .last = is_wanted ? last[part]->data<T>() + offset : nullptr};
  };
  return {.cell = {.kind = mode == "LSTM"  ? CellKind::kLstm
                           : mode == "GRU" ? CellKind::kGru
                                           : CellKind::kPlain,
                   .width = ctx.Int("hidden_size"),
                   .candidate = mode == "RNN_RELU" ? Activation::Kind::kRelu : Activation::Kind::kTanh},
          .of_input = projection(2 * index),
          .of_state = projection(2 * index + 1),
          .hidden = state(0),
          .memory = state(1)};
}

template <typename T>
void DropSome(KernelContext& ctx, std::span<T> values) {
  const RandomMask mask(ctx);
  const auto kept = static_cast<T>(1 - ctx.Float("dropout_prob"));
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = mask.Stays(i) ? values[i] / kept : 0;
}

template <typename T>
void RunRnn(KernelContext& ctx, SweepRunner<T> run) {
  const int64_t layers = ctx.Int("num_layers");
  const int64_t width = ctx.Int("hidden_size");
  const int64_t directions = ctx.Bool("is_bidirec") ? 2 : 1;
  const bool drops = !ctx.Bool("is_test") && ctx.Float("dropout_prob") > 0;
  const std::span sequences = ListPaddedSequences(ctx);
  Tensor& out = ctx.Output("Out");
  // The layers write to these in turn, and the last one to Out.
  const std::array<T*, 2> buffers{out.data<T>(), ctx.cpu().Scratch<T>(layers > 1 ? out.size() : 0)};
  const T* input = ctx.Input("Input").data<T>();
  for (int64_t layer = 0; layer < layers; ++layer) {
    const bool is_last = layer == layers - 1;
    T* output = buffers[(layers - 1 - layer) % 2];
    if ((is_last || drops) && ctx.OptionalInput("SequenceLength") != nullptr)
      std::fill_n(output, out.size(), T{0});
    std::array<Sweep<T>, 2> sweeps;
    for (int64_t direction = 0; direction < directions; ++direction) {
      Sweep<T>& sweep = sweeps[direction] = SweepOfRnn<T>(ctx, layer * directions + direction);
      sweep.is_reversed = direction == 1;
      sweep.input = input;
      sweep.hidden.each_step = out.size() == 0 ? nullptr : output + direction * width;
      sweep.hidden.stride = directions * width;
    }
    run(ctx.cpu(), std::span(sweeps).first(directions), sequences);
    if (drops && !is_last) DropSome(ctx, std::span(output, out.size()));
    input = output;
  }
}

template <typename T>
void ReferenceRnn(KernelContext& ctx) {
  RunRnn<T>(ctx, RunReferenceSweeps<T>);
}

template <typename T>
void ReferenceLstm(KernelContext& ctx) {
  RunLstm<T>(ctx, RunReferenceSweeps<T>);
}

template <typename T>
void ReferenceGru(KernelContext& ctx) {
  RunGru<T>(ctx, RunReferenceSweeps<T>);
}

template <typename T>
void Rnn(KernelContext& ctx) {
  RunRnn<T>(ctx, RunTunedSweeps);
}

template <typename T>
void Lstm(KernelContext& ctx) {
  RunLstm<T>(ctx, RunTunedSweeps);
}

template <typename T>
void Gru(KernelContext& ctx) {
  RunGru<T>(ctx, RunTunedSweeps);
}

SCULL_REGISTER_TYPED_KERNEL(rnn, Device::kCpu, ReferenceRnn, float, double);
SCULL_REGISTER_TYPED_KERNEL(rnn, Device::kCpu, Rnn, float).Priority(kTuned).Prepare(PackRnn);
SCULL_REGISTER_TYPED_KERNEL(lstm, Device::kCpu, ReferenceLstm, float, double);
SCULL_REGISTER_TYPED_KERNEL(lstm, Device::kCpu, Lstm, float).Priority(kTuned).Prepare(PackLstm);
SCULL_REGISTER_TYPED_KERNEL(gru, Device::kCpu, ReferenceGru, float, double);
SCULL_REGISTER_TYPED_KERNEL(gru, Device::kCpu, Gru, float).Priority(kTuned).Prepare(PackGru);

}  // namespace
}  // namespace scull::cpu
