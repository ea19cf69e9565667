// Quantization is simulated in float32, with the scales on the device.

#include <cmath>

#include "kernels/axis_split.h"
#include "kernels/divisor.h"
#include "kernels/portable/device.h"
#include "operators/quantize/top_level.h"

namespace scull::portable {
namespace {

constexpr int64_t kWholeTensor = -1;  // As an axis: there is one scale.

enum class Result : uint8_t { kLevels, kRestored };

// One for each place along an axis.
struct Scales {
  const float* values;
  int64_t axis = kWholeTensor;
};

// Neighbouring elements that share a scale.
struct Piece {
  int64_t channel;
  int64_t first;
  int64_t count;
};

// X, cut into [outer, channels, pieces of a run].
class Pieces {
 public:
  Pieces(const Tensor& x, int64_t axis)
      : split_(axis < 0 ? AxisSplit{1, 1, x.size()} : SplitAt(x.shape(), axis)),
        channels_(split_.length),
        in_run_((split_.inner + kLongest - 1) / kLongest) {}

  constexpr int64_t channels() const { return split_.length; }
  constexpr int64_t in_channel() const { return split_.outer * in_run_.value(); }
  constexpr int64_t count() const { return channels() * in_channel(); }
  constexpr int64_t width() const { return std::min(split_.inner, int64_t{kLongest}); }

  constexpr Piece operator[](int64_t index) const {
    const int64_t run = index / in_run_;
    const int64_t done = index % in_run_ * kLongest;
    return {run % channels_, run * split_.inner + done, std::min(split_.inner - done, int64_t{kLongest})};
  }
  constexpr int64_t IndexOf(int64_t channel, int64_t own) const {
    return (own / in_run_ * channels() + channel) * in_run_.value() + own % in_run_;
  }

 private:
  static constexpr int64_t kLongest = 2048;

  AxisSplit split_;
  Divisor channels_;
  Divisor in_run_;
};

const float* In(const KernelContext& ctx, Name slot) { return ctx.Input(slot).data<float>(); }

void Pass(const KernelContext& ctx, const float* values, Name slot) {
  if (Tensor* output = ctx.OptionalOutput(slot))
    Copy(ctx, Tensor::Wrap({DType::kFloat32, output->shape()}, const_cast<float*>(values), nullptr, kDevice),
         *output);
}

// The largest magnitudes, in scratch memory.
Scales Measure(const KernelContext& ctx, int64_t axis = kWholeTensor) {
  const Pieces pieces(ctx.Input("X"), axis);
  const float* x = In(ctx, "X");
  auto* of_pieces = Scratch<float>(ctx, pieces.count());
  auto* largest = Scratch<float>(ctx, pieces.channels());
  ForEachTeam(ctx, pieces.count(), pieces.width(), 8, [=] SCULL_ON_DEVICE(const Team& team, int64_t index) {
    const Piece piece = pieces[index];
    const float most =
        team.Reduce<Max<float>>(piece.count, [&](int64_t i) { return std::abs(x[piece.first + i]); });
    team.Once([&] { of_pieces[index] = most; });
  });
  ForEachTeam(ctx, pieces.channels(), pieces.in_channel(), 8,
              [=] SCULL_ON_DEVICE(const Team& team, int64_t channel) {
                const float most = team.Reduce<Max<float>>(
                    pieces.in_channel(), [&](int64_t i) { return of_pieces[pieces.IndexOf(channel, i)]; });
                team.Once([&] { largest[channel] = std::max(most, 0.0F); });
              });
  return {largest, axis};
}

void KeepAverage(const KernelContext& ctx) {
  if (ctx.OptionalOutput("OutAccum") != nullptr) Pass(ctx, In(ctx, "InAccum"), "OutAccum");
  if (ctx.OptionalOutput("OutState") != nullptr) Pass(ctx, In(ctx, "InState"), "OutState");
}

// The average of the largest magnitudes so far, which `takes_in` X's.
Scales Average(const KernelContext& ctx, bool takes_in = true) {
  const float* largest = takes_in ? Measure(ctx).values : nullptr;
  const auto rate = static_cast<float>(ctx.Float("moving_rate"));
  const float* sum = In(ctx, "InAccum");
  const float* count = In(ctx, "InState");
  auto* next = Scratch<float>(ctx, 3);
  ForEach(ctx, 1, 1, [=] SCULL_ON_DEVICE(int64_t /*only*/) {
    next[0] = takes_in ? rate * *sum + *largest : *sum;
    next[1] = takes_in ? rate * *count + 1 : *count;
    next[2] = next[0] / next[1];
  });
  Pass(ctx, next, "OutAccum");
  Pass(ctx, next + 1, "OutState");
  return {next + 2};
}

// Unlike the library's functions, these vectorize on any processor. They hold below 2^22.
SCULL_ON_DEVICE float RoundToEven(float value) {
  constexpr float kNoFraction = 0x1.8p23F;
  return value + kNoFraction - kNoFraction;
}

SCULL_ON_DEVICE float RoundAway(float value) {
  const float even = RoundToEven(value);
  return std::abs(value - even) == 0.5F ? value + std::copysign(0.5F, value) : even;
}

// The steps are Paddle's, in its order, since a last bit can change the level.
void Quantize(const KernelContext& ctx, const Scales scales, Result result, Name slot = "Out") {
  Pass(ctx, scales.values, "OutScale");
  const Pieces pieces(ctx.Input("X"), scales.axis);
  const float top = TopLevel(ctx.Int("bit_length"));
  const bool to_even = ctx.Int("round_type") == 0;
  const float* x = In(ctx, "X");
  auto* out = ctx.Output(slot).data<float>();
  ForEachTeam(ctx, pieces.count(), pieces.width(), 16, [=] SCULL_ON_DEVICE(const Team& team, int64_t index) {
    const Piece piece = pieces[index];
    const float scale = scales.values[piece.channel];
    const float gain = top * (1 / (scale <= 1e-30F ? scale + 1e-6F : scale));
    team.ForEach(piece.count, [=](int64_t i) {
      const float value = x[piece.first + i];
      const float level = to_even ? RoundToEven(std::min(std::max(gain * value, -top - 1), top))
                                  : RoundAway(gain * std::min(std::max(value, -scale), scale));
      out[piece.first + i] = result == Result::kLevels ? level : level * scale / top;
    });
  });
}

// `top` is first multiplied by `other_top` / *other_scale, if there is one.
void Dequantize(const KernelContext& ctx, const Scales scales, float top, Name slot,
                const float* other_scale = nullptr, float other_top = 0) {
  const Tensor& x = ctx.Input("X");
  Tensor& output = ctx.Output(slot);
  if (x.dtype() != DType::kFloat32) Cast(ctx, x, output);
  const Pieces pieces(x, scales.axis);
  const float* levels = (x.dtype() == DType::kFloat32 ? x : output).data<float>();
  auto* out = output.data<float>();
  ForEachTeam(ctx, pieces.count(), pieces.width(), 16, [=] SCULL_ON_DEVICE(const Team& team, int64_t index) {
    const Piece piece = pieces[index];
    const float scale = scales.values[piece.channel];
    const float range = other_scale == nullptr ? top : top * (other_top / *other_scale);
    team.ForEach(piece.count,
                 [=](int64_t i) { out[piece.first + i] = levels[piece.first + i] * scale / range; });
  });
}

template <Result kResult>
void QuantizeAbsMax(KernelContext& ctx) {
  Quantize(ctx, Measure(ctx), kResult);
}

template <Result kResult>
void QuantizeChannels(KernelContext& ctx) {
  Quantize(ctx, Measure(ctx, ctx.Int("quant_axis")), kResult);
}

template <Result kResult>
void QuantizeMoving(KernelContext& ctx) {
  if (ctx.Bool("is_test")) KeepAverage(ctx);
  Quantize(ctx, ctx.Bool("is_test") ? Scales{In(ctx, "InScale")} : Average(ctx), kResult);
}

void QuantizeRange(KernelContext& ctx) {
  SCULL_CHECK(ctx.OptionalOutput("OutScales") == nullptr, "OutScales is read, but has no value with is_test");
  Quantize(ctx, {In(ctx, "InScale")}, Result::kLevels);
}

void Observe(KernelContext& ctx) {
  Pass(ctx, In(ctx, "X"), "Out");
  if (ctx.Bool("is_test") && ctx.OptionalOutput("OutScale") == nullptr) return KeepAverage(ctx);
  Pass(ctx, Average(ctx, !ctx.Bool("is_test")).values, "OutScale");
}

void DequantizeMaxAbs(KernelContext& ctx) {
  Dequantize(ctx, {In(ctx, "Scale")}, static_cast<float>(ctx.Float("max_range")), "Out");
}

void DequantizeChannels(KernelContext& ctx) {
  const std::span<const Tensor* const> scales = ctx.Inputs("Scales");
  const std::span<const int64_t> bits = ctx.Ints("quant_bits");
  const float* first = scales[0]->data<float>();
  if (scales.size() != 2) return Dequantize(ctx, {first, ctx.Int("quant_axis")}, TopLevel(bits[0]), "Out");
  Dequantize(ctx, {first, ctx.Int("x_num_col_dims")}, TopLevel(bits[0]), "Out", scales[1]->data<float>(),
             TopLevel(bits[1]));
}

Scales GivenScales(const KernelContext& ctx) { return {In(ctx, "Scale"), ctx.Int("quant_axis")}; }

void QuantizeLinear(KernelContext& ctx) {
  const int64_t axis = ctx.Int("quant_axis");
  if (ctx.Bool("is_test") || axis >= 0) KeepAverage(ctx);
  const Scales scales = ctx.Bool("is_test") ? GivenScales(ctx) : axis < 0 ? Average(ctx) : Measure(ctx, axis);
  if (!ctx.Bool("only_observer")) return Quantize(ctx, scales, Result::kLevels, "Y");
  Pass(ctx, scales.values, "OutScale");
  Pass(ctx, In(ctx, "X"), "Y");
}

void DequantizeLinear(KernelContext& ctx) {
  KeepAverage(ctx);
  Pass(ctx, In(ctx, "Scale"), "OutScale");
  if (ctx.Bool("only_observer")) return Copy(ctx, ctx.Input("X"), ctx.Output("Y"));
  Dequantize(ctx, GivenScales(ctx), TopLevel(ctx.Int("bit_length")), "Y");
}

SCULL_REGISTER_KERNEL(dequantize_linear, kDevice, DequantizeLinear);
SCULL_REGISTER_KERNEL(fake_channel_wise_dequantize_max_abs, kDevice, DequantizeChannels);
SCULL_REGISTER_KERNEL(fake_channel_wise_quantize_abs_max, kDevice, QuantizeChannels<Result::kLevels>);
SCULL_REGISTER_KERNEL(fake_channel_wise_quantize_dequantize_abs_max, kDevice,
                      QuantizeChannels<Result::kRestored>);
SCULL_REGISTER_KERNEL(fake_dequantize_max_abs, kDevice, DequantizeMaxAbs);
SCULL_REGISTER_KERNEL(fake_quantize_abs_max, kDevice, QuantizeAbsMax<Result::kLevels>);
SCULL_REGISTER_KERNEL(fake_quantize_dequantize_abs_max, kDevice, QuantizeAbsMax<Result::kRestored>);
SCULL_REGISTER_KERNEL(fake_quantize_dequantize_moving_average_abs_max, kDevice,
                      QuantizeMoving<Result::kRestored>);
SCULL_REGISTER_KERNEL(fake_quantize_moving_average_abs_max, kDevice, QuantizeMoving<Result::kLevels>);
SCULL_REGISTER_KERNEL(fake_quantize_range_abs_max, kDevice, QuantizeRange);
SCULL_REGISTER_KERNEL(moving_average_abs_max_scale, kDevice, Observe);
SCULL_REGISTER_KERNEL(quantize_linear, kDevice, QuantizeLinear);

}  // namespace
}  // namespace scull::portable
