#include "kernels/cpu/grain.h"
#include "kernels/cpu/norm/statistics.h"
#include "kernels/cpu/optional_data.h"
#include "kernels/cpu/simd/normalize.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void NormalizePlainly(const NormalizedRows<T>& rows, int64_t begin, int64_t end) {
  for (int64_t row = begin; row < end; ++row) {
    const T* x = rows.x + row * rows.width;
    const Statistics<T> statistics(x, {rows.width}, rows.epsilon);
    for (int64_t i = 0; i < rows.width; ++i) {
      rows.y[row * rows.width + i] =
          statistics.Normalized(x[i]) * EntryOr(rows.scale, i, T{1}) + EntryOr(rows.bias, i, T{0});
    }
    if (rows.means != nullptr) rows.means[row] = statistics.mean;
    if (rows.variances != nullptr) rows.variances[row] = statistics.variance;
  }
}

Shape AsMatrix(const KernelContext& ctx) {
  const Shape& shape = ctx.Input("X").shape();
  const auto axis = static_cast<int>(ctx.Int("begin_norm_axis"));
  return {shape.Count(0, axis), shape.Count(axis, shape.rank())};
}

template <typename T>
void NormalizeLayers(KernelContext& ctx, void (*normalize)(const NormalizedRows<T>&, int64_t, int64_t)) {
  const Shape matrix = AsMatrix(ctx);
  const NormalizedRows<T> rows{.x = ctx.Input("X").data<T>(),
                               .width = matrix[1],
                               .epsilon = ctx.Float("epsilon"),
                               .scale = DataOrNull<T>(ctx.OptionalInput("Scale")),
                               .bias = DataOrNull<T>(ctx.OptionalInput("Bias")),
                               .y = ctx.Output("Y").data<T>(),
                               .means = DataOrNull<T>(ctx.OptionalOutput("Mean")),
                               .variances = DataOrNull<T>(ctx.OptionalOutput("Variance"))};
  ctx.cpu().ParallelFor(matrix[0], GrainForBytes(2 * rows.width * sizeof(T)),
                        [&](const Part& part) { normalize(rows, part.begin, part.end); });
}

template <typename T>
void ReferenceLayerNorm(KernelContext& ctx) {
  NormalizeLayers<T>(ctx, NormalizePlainly<T>);
}

template <typename T>
void LayerNorm(KernelContext& ctx) {
  NormalizeLayers<T>(ctx, NormalizeRows);
}

template <typename T>
void LayerNormGrad(KernelContext& ctx) {
  const Shape matrix = AsMatrix(ctx);
  const int64_t width = matrix[1];
  const T* scale = DataOrNull<T>(ctx.OptionalInput("Scale"));
  T* x_grad = DataOrNull<T>(ctx.OptionalOutput("X@GRAD"));
  double* scale_sums = ctx.cpu().Scratch<double>(width);
  double* bias_sums = ctx.cpu().Scratch<double>(width);
  std::fill_n(scale_sums, width, 0.0);
  std::fill_n(bias_sums, width, 0.0);
  for (int64_t row = 0; row < matrix[0]; ++row) {
    const T* x = ctx.Input("X").data<T>() + row * width;
    const T* y_grad = ctx.Input("Y@GRAD").data<T>() + row * width;
    const Statistics<T> statistics(x, {width}, ctx.Float("epsilon"));
    // Each element also moves its row's mean and variance.
    double offset = 0;
    double slope = 0;
    for (int64_t i = 0; i < width; ++i) {
      const T moment = y_grad[i] * statistics.Normalized(x[i]);
      scale_sums[i] += moment;
      bias_sums[i] += y_grad[i];
      offset += y_grad[i] * EntryOr(scale, i, T{1});
      slope += moment * EntryOr(scale, i, T{1});
    }
    if (x_grad == nullptr) continue;
    const double share = 1 / static_cast<double>(width);
    for (int64_t i = 0; i < width; ++i) {
      const double grad =
          y_grad[i] * EntryOr(scale, i, T{1}) - (offset + statistics.Normalized(x[i]) * slope) * share;
      x_grad[row * width + i] = static_cast<T>(grad * statistics.inverse_deviation);
    }
  }
  if (Tensor* grad = ctx.OptionalOutput("Scale@GRAD")) std::copy_n(scale_sums, grad->size(), grad->data<T>());
  if (Tensor* grad = ctx.OptionalOutput("Bias@GRAD")) std::copy_n(bias_sums, grad->size(), grad->data<T>());
}

SCULL_REGISTER_TYPED_KERNEL(layer_norm, Device::kCpu, ReferenceLayerNorm, float, double);
SCULL_REGISTER_TYPED_KERNEL(layer_norm, Device::kCpu, LayerNorm, float).Priority(kTuned);
SCULL_REGISTER_TYPED_KERNEL(layer_norm_grad, Device::kCpu, LayerNormGrad, float, double);

}  // namespace
}  // namespace scull::cpu
