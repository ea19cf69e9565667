#include <cmath>

#include "kernels/cpu/simd/float_math.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
double Dot(const T* a, const T* b, int64_t count) {
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += double{a[i]} * b[i];
  return sum;
}

template <typename T>
void SequenceSoftmax(KernelContext& ctx) {
  const Lod::Offsets& offsets = ctx.Input("X").lod().back();
  const T* x = ctx.Input("X").data<T>();
  T* out = ctx.Output("Out").data<T>();
  const auto softmax = FloatMath<T>::Get().softmax;
  for (size_t i = 0; i + 1 < offsets.size(); ++i) {
    const int64_t length = offsets[i + 1] - offsets[i];
    if (length > 0) softmax(x + offsets[i], {1, length, 1}, out + offsets[i]);
  }
}

template <typename T>
void SequenceSoftmaxGrad(KernelContext& ctx) {
  const Lod::Offsets& offsets = ctx.Input("X").lod().back();
  const T* out = ctx.Input("Out").data<T>();
  const T* out_grad = ctx.Input("Out@GRAD").data<T>();
  T* x_grad = ctx.Output("X@GRAD").data<T>();
  for (size_t i = 0; i + 1 < offsets.size(); ++i) {
    const auto mean =
        static_cast<T>(Dot(out + offsets[i], out_grad + offsets[i], offsets[i + 1] - offsets[i]));
    for (int64_t at = offsets[i]; at < offsets[i + 1]; ++at) x_grad[at] = out[at] * (out_grad[at] - mean);
  }
}

// An operand of cos_sim. If it has one row, that stands for all.
template <typename T>
struct Rows {
  explicit Rows(const Tensor& tensor)
      : values(tensor.data<T>()), count(tensor.shape()[0]), width(tensor.shape().Count(1, tensor.rank())) {}

  int64_t IndexOf(int64_t row) const { return count == 1 ? 0 : row; }
  const T* operator[](int64_t row) const { return values + IndexOf(row) * width; }

  const T* values;
  int64_t count;
  int64_t width;
};

template <typename T>
const T* MeasureNorms(const KernelContext& ctx, const Rows<T>& rows, Name slot) {
  Tensor* wanted = ctx.OptionalOutput(slot);
  T* norms = wanted != nullptr ? wanted->data<T>() : ctx.cpu().Scratch<T>(rows.count);
  for (int64_t row = 0; row < rows.count; ++row)
    norms[row] = static_cast<T>(std::sqrt(Dot(rows[row], rows[row], rows.width)));
  return norms;
}

template <typename T>
void CosSim(KernelContext& ctx) {
  const Rows<T> x(ctx.Input("X"));
  const Rows<T> y(ctx.Input("Y"));
  const T* x_norms = MeasureNorms(ctx, x, "XNorm");
  const T* y_norms = MeasureNorms(ctx, y, "YNorm");
  T* out = ctx.Output("Out").data<T>();
  for (int64_t row = 0; row < x.count; ++row)
    out[row] = static_cast<T>(Dot(x[row], y[row], x.width) / x_norms[row] / y_norms[y.IndexOf(row)]);
}

struct OperandSlots {
  Name values;
  Name norms;
  Name gradient;
};

template <typename T>
void DifferentiateCosine(const KernelContext& ctx, const OperandSlots& own, const OperandSlots& other) {
  Tensor* wanted = ctx.OptionalOutput(own.gradient);
  if (wanted == nullptr) return;
  const Rows<T> a(ctx.Input(own.values));
  const Rows<T> b(ctx.Input(other.values));
  const T* a_norms = ctx.Input(own.norms).data<T>();
  const T* b_norms = ctx.Input(other.norms).data<T>();
  const Tensor& out = ctx.Input("Out");
  const T* out_grad = ctx.Input("Out@GRAD").data<T>();
  std::fill_n(wanted->data<T>(), wanted->size(), T{0});
  for (int64_t row = 0; row < out.size(); ++row) {
    const T norm = a_norms[a.IndexOf(row)];
    const T toward = out_grad[row] / (norm * b_norms[b.IndexOf(row)]);
    const T away = out_grad[row] * out.data<T>()[row] / (norm * norm);
    T* grad = wanted->data<T>() + a.IndexOf(row) * a.width;
    for (int64_t i = 0; i < a.width; ++i) grad[i] += toward * b[row][i] - away * a[row][i];
  }
}

template <typename T>
void CosSimGrad(KernelContext& ctx) {
  constexpr OperandSlots kX{"X", "XNorm", "X@GRAD"};
  constexpr OperandSlots kY{"Y", "YNorm", "Y@GRAD"};
  DifferentiateCosine<T>(ctx, kX, kY);
  DifferentiateCosine<T>(ctx, kY, kX);
}

SCULL_REGISTER_TYPED_KERNEL(sequence_softmax, Device::kCpu, SequenceSoftmax, float, double);
SCULL_REGISTER_TYPED_KERNEL(sequence_softmax_grad, Device::kCpu, SequenceSoftmaxGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(cos_sim, Device::kCpu, CosSim, float, double);
SCULL_REGISTER_TYPED_KERNEL(cos_sim_grad, Device::kCpu, CosSimGrad, float, double);

}  // namespace
}  // namespace scull::cpu
