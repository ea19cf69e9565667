#include <cstring>

#include "kernels/cpu/fill_tensor.h"
#include "kernels/cpu/recurrent/op_sweeps.h"
#include "kernels/cpu/recurrent/sweep_grad.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
T* GradAt(const KernelContext& ctx, Name slot, int64_t offset = 0) {
  T* grad = DataOrNull<T>(ctx.OptionalOutput(slot));
  return grad == nullptr ? nullptr : grad + offset;
}

template <typename T>
T* ClearedInputGrad(const KernelContext& ctx) {
  ClearWanted(ctx, {"Input@GRAD"});
  return GradAt<T>(ctx, "Input@GRAD");
}

// What lstm and gru have in common.
template <typename T>
SweepGrads<T> GradsAlongLod(const KernelContext& ctx, int64_t width) {
  return {.input = ClearedInputGrad<T>(ctx),
          .of_state = {GradAt<T>(ctx, "Weight@GRAD"), GradAt<T>(ctx, "Bias@GRAD")},
          .hidden = {.each_step = ctx.Input("Hidden@GRAD").data<T>(),
                     .stride = width,
                     .initial = GradAt<T>(ctx, "H0@GRAD")}};
}

template <typename T>
void LstmGrad(KernelContext& ctx) {
  const Sweep<T> sweep = SweepOfLstm<T>(ctx);
  const int64_t width = sweep.cell.width;
  SweepGrads<T> grads = GradsAlongLod<T>(ctx, width);
  if (ctx.Bool("use_peepholes")) grads.peepholes = GradAt<T>(ctx, "Bias@GRAD", 4 * width);
  grads.memory = {.each_step = DataOrNull<T>(ctx.OptionalInput("Cell@GRAD")),
                  .stride = width,
                  .initial = GradAt<T>(ctx, "C0@GRAD")};
  SweepBack(ctx.cpu(), sweep, grads, ListLodSequences(ctx));
}

template <typename T>
void GruGrad(KernelContext& ctx) {
  const Sweep<T> sweep = SweepOfGru<T>(ctx);
  const int64_t width = sweep.cell.width;
  SweepGrads<T> grads = GradsAlongLod<T>(ctx, width);
  grads.of_reset_state = {GradAt<T>(ctx, "Weight@GRAD", 2 * width * width),
                          GradAt<T>(ctx, "Bias@GRAD", 2 * width)};
  SweepBack(ctx.cpu(), sweep, grads, ListLodSequences(ctx));
}

template <typename T>
SweepGrads<T> GradsOfCell(const KernelContext& ctx, const RnnLayers<T>& layers, int64_t cell) {
  const auto weights = ctx.Outputs("WeightList@GRAD");
  const auto of_projection = [&](size_t at) -> typename SweepGrads<T>::OfProjection {
    if (weights.empty()) return {};
    return {DataOrNull<T>(weights[at]), DataOrNull<T>(weights[weights.size() / 2 + at])};
  };
  const auto of_state = [&](size_t part) {
    return
        typename SweepGrads<T>::OfState{.stride = layers.directions() * layers.width(),
                                        .last = layers.StateOf(cell, ctx.Inputs("State@GRAD"), part),
                                        .initial = layers.StateOf(cell, ctx.Outputs("PreState@GRAD"), part)};
  };
  return {.of_input = of_projection(2 * cell),
          .of_state = of_projection(2 * cell + 1),
          .hidden = of_state(0),
          .memory = of_state(1)};
}

template <typename T>
void RnnGrad(KernelContext& ctx) {
  CpuContext& cpu = ctx.cpu();
  const RnnLayers<T> layers(ctx);
  const std::span sequences = ListPaddedSequences(ctx);
  const int64_t size = ctx.Input("Out@GRAD").size();
  const auto take_zeros = [&] {
    const std::span zeros(cpu.Scratch<T>(size), size);
    std::ranges::fill(zeros, 0);
    return zeros;
  };
  const auto drop_some = [&](int64_t layer, std::span<T> values) {
    if (!layers.drops()) return;
    uint64_t seed = 0;
    std::memcpy(&seed, ctx.Input("Reserve").bytes() + layer * sizeof seed, sizeof seed);
    layers.DropSome(seed, values);
  };
  SweepRunner<T> run = RunReferenceSweeps<T>;
  if constexpr (std::is_same_v<T, float>) run = RunTunedSweeps;

  const T** inputs = cpu.Scratch<const T*>(layers.count());
  inputs[0] = ctx.Input("Input").data<T>();
  for (int64_t layer = 0; layer + 1 < layers.count(); ++layer) {
    const std::span output = take_zeros();
    layers.Run(layer, run, sequences, inputs[layer], output);
    drop_some(layer, output);
    inputs[layer + 1] = output.data();
  }
  const T* arriving = ctx.Input("Out@GRAD").data<T>();
  for (int64_t layer = layers.count() - 1; layer >= 0; --layer) {
    T* passed_on = layer == 0 ? ClearedInputGrad<T>(ctx) : take_zeros().data();
    for (int64_t direction = 0; direction < layers.directions(); ++direction) {
      const int64_t cell = layer * layers.directions() + direction;
      SweepGrads<T> grads = GradsOfCell(ctx, layers, cell);
      grads.input = passed_on;
      grads.hidden.each_step = size == 0 ? nullptr : arriving + direction * layers.width();
      SweepBack(cpu, layers.SweepOf(cell, inputs[layer]), grads, sequences);
    }
    if (layer > 0) drop_some(layer - 1, {passed_on, passed_on + size});
    arriving = passed_on;
  }
}

SCULL_REGISTER_TYPED_KERNEL(rnn_grad, Device::kCpu, RnnGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(lstm_grad, Device::kCpu, LstmGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(gru_grad, Device::kCpu, GruGrad, float, double);

}  // namespace
}  // namespace scull::cpu
