#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/cpu/map_elements.h"
#include "kernels/narrowing.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void Clip(KernelContext& ctx) {
  MapElements<T>(ctx, [low = Bound<T>(ctx.Float("min")), high = Bound<T>(ctx.Float("max"))](T x) {
    return std::min(std::max(x, low), high);
  });
}

template <typename T>
void ClipGrad(KernelContext& ctx) {
  MapGradient<T>(ctx, ctx.Input("X").data<T>(),
                 [low = Bound<T>(ctx.Float("min")), high = Bound<T>(ctx.Float("max"))](T grad, T x) {
                   return x > low && x < high ? grad : T{0};
                 });
}

template <typename T>
double SumSquares(const T* x, int64_t count) {
  std::array<T, 16> sums{};  // Independent, so that the compiler may keep them in vectors.
  const auto lanes = std::ssize(sums);
  int64_t done = 0;
  for (; done + lanes <= count; done += lanes) {
    for (int64_t lane = 0; lane < lanes; ++lane) sums[lane] += x[done + lane] * x[done + lane];
  }
  return std::inner_product(x + done, x + count, x + done, std::accumulate(sums.begin(), sums.end(), 0.0));
}

// Chunks bound the rounding error, and keep the result the same for any number of threads.
template <typename T>
double SquaredNorm(CpuContext& cpu, const Tensor& x) {
  constexpr int64_t kChunk = 4096;
  const int64_t chunks = DivideRoundingUp(x.size(), kChunk);
  auto* sums = cpu.Scratch<double>(chunks);
  cpu.ParallelFor(chunks, GrainForBytes(kChunk * sizeof(T)), [&](const Part& part) {
    for (int64_t i = part.begin; i < part.end; ++i)
      sums[i] = SumSquares(x.data<T>() + i * kChunk, std::min(kChunk, x.size() - i * kChunk));
  });
  return std::accumulate(sums, sums + chunks, 0.0);
}

template <typename T>
void ClipByNorm(KernelContext& ctx) {
  const double norm = std::sqrt(SquaredNorm<T>(ctx.cpu(), ctx.Input("X")));
  const double limit = ctx.Float("max_norm");
  MapElements<T>(ctx,
                 [factor = static_cast<T>(norm <= limit ? 1 : limit / norm)](T x) { return x * factor; });
}

template <typename T>
void SquaredL2Norm(KernelContext& ctx) {
  *ctx.Output("Out").data<T>() = static_cast<T>(SquaredNorm<T>(ctx.cpu(), ctx.Input("X")));
}

template <typename T>
void SquaredL2NormGrad(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  std::transform(x.data<T>(), x.data<T>() + x.size(), ctx.Output("X@GRAD").data<T>(),
                 [factor = 2 * *ctx.Input("Out@GRAD").data<T>()](T value) { return value * factor; });
}

SCULL_REGISTER_TYPED_KERNEL(clip, Device::kCpu, Clip, float, double, int32_t, int64_t).MayOverwrite("X");
SCULL_REGISTER_TYPED_KERNEL(clip_grad, Device::kCpu, ClipGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(clip_by_norm, Device::kCpu, ClipByNorm, float, double).MayOverwrite("X");
SCULL_REGISTER_TYPED_KERNEL(squared_l2_norm, Device::kCpu, SquaredL2Norm, float, double);
SCULL_REGISTER_TYPED_KERNEL(squared_l2_norm_grad, Device::kCpu, SquaredL2NormGrad, float, double);

}  // namespace
}  // namespace scull::cpu
