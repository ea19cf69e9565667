#include "kernels/portable/device.h"
#include "kernels/portable/sequence/steps_of_rows.h"

namespace scull::portable {
namespace {

struct Lookahead {
  explicit Lookahead(const KernelContext& ctx)
      : taps(ctx.Input("Filter").shape()[0]), width(ctx.Input("X").shape().back()) {
    const Tensor& x = ctx.Input("X");
    const std::span listed = ListRowSteps(ctx, x, x.lod().empty() ? nullptr : &x.lod().back());
    rows = std::ssize(listed);
    steps = Upload(ctx, listed);
  }

  int64_t taps;
  int64_t width;
  int64_t rows;
  const RowStep* steps;
};

// Each row takes in the rows after it or, for the gradient, those before it, as far as its sequence reaches.
template <typename T>
void Convolve(const KernelContext& ctx, const Lookahead look, const T* x, bool looks_back, T* out) {
  const T* filter = ctx.Input("Filter").data<T>();
  ForEachTeam(ctx, look.rows, look.width, look.taps, [=] SCULL_ON_DEVICE(const Team& team, int64_t row) {
    const int64_t taps = std::min(look.taps, looks_back ? look.steps[row].before + 1 : look.steps[row].left);
    T* sums = out + row * look.width;
    team.ForEach(look.width, [&](int64_t i) { sums[i] = 0; });
    for (int64_t tap = 0; tap < taps; ++tap) {
      const T* step = x + (looks_back ? row - tap : row + tap) * look.width;
      const T* weights = filter + tap * look.width;
      team.ForEach(look.width, [&](int64_t i) { sums[i] += step[i] * weights[i]; });
    }
  });
}

template <typename T>
void RowConv(KernelContext& ctx) {
  Convolve(ctx, Lookahead(ctx), ctx.Input("X").data<T>(), /*looks_back=*/false, ctx.Output("Out").data<T>());
}

template <typename T>
void RowConvGrad(KernelContext& ctx) {
  const Lookahead look(ctx);
  const T* x = ctx.Input("X").data<T>();
  const T* out_grad = ctx.Input("Out@GRAD").data<T>();
  if (T* x_grad = DataOrNull<T>(ctx.OptionalOutput("X@GRAD")))
    Convolve(ctx, look, out_grad, /*looks_back=*/true, x_grad);
  T* filter_grad = DataOrNull<T>(ctx.OptionalOutput("Filter@GRAD"));
  if (filter_grad == nullptr) return;
  ForEachTeam(ctx, look.taps, look.width, look.rows, [=] SCULL_ON_DEVICE(const Team& team, int64_t tap) {
    T* sums = filter_grad + tap * look.width;
    team.ForEach(look.width, [&](int64_t i) { sums[i] = 0; });
    for (int64_t row = 0; row < look.rows; ++row) {
      if (tap >= look.steps[row].left) continue;
      const T* arriving = out_grad + row * look.width;
      const T* step = x + (row + tap) * look.width;
      team.ForEach(look.width, [&](int64_t i) { sums[i] += arriving[i] * step[i]; });
    }
  });
}

SCULL_REGISTER_TYPED_KERNEL(row_conv, kDevice, RowConv, float, double);
SCULL_REGISTER_TYPED_KERNEL(row_conv_grad, kDevice, RowConvGrad, float, double);

}  // namespace
}  // namespace scull::portable
