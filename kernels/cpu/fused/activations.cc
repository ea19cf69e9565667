#include <utility>

#include "kernels/cpu/map_elements.h"
#include "kernels/cpu/simd/activate.h"
#include "operators/fused/activation_ops.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void Apply(KernelContext& ctx, const Activation& activation) {
  MapStretches<float>(
      ctx, [&](const float* x, int64_t count, float* out) { Activate(activation, x, count, out); });
}

void Differentiate(KernelContext& ctx, const Activation& activation) {
  const float* x = ctx.Input("X").data<float>();
  const float* grads = ctx.Input("Out@GRAD").data<float>();
  Tensor& out = ctx.Output("X@GRAD");
  ctx.cpu().ParallelFor(out.size(), GrainForBytes(sizeof(float)), [&](const Part& part) {
    MultiplyBySlope(activation, x + part.begin, grads + part.begin, part.end - part.begin,
                    out.data<float>() + part.begin);
  });
}

template <size_t kIndex>
Kernel GradientKernel() {
  return Kernel(std::string(kActivationOps[kIndex].type) + "_grad", Device::kCpu, __FILE__, __LINE__)
      .For(DType::kFloat32, [](KernelContext& ctx) { Differentiate(ctx, kActivationOps[kIndex].read(ctx)); })
      .Priority(kTuned)
      .MayOverwrite("Out@GRAD");
}

constexpr size_t IndexOf(std::string_view type) {
  return std::ranges::find(kActivationOps, type, &ActivationOp::type) - kActivationOps.begin();
}

// The compiler cannot vectorize the slopes that need an exponential.
const std::array<KernelRegistration, 3> kGradients{
    GradientKernel<IndexOf("silu")>(), GradientKernel<IndexOf("swish")>(), GradientKernel<IndexOf("gelu")>()};

template <size_t... kIndex>
auto RegisterAll(std::index_sequence<kIndex...> /*indices*/) {
  return std::array<KernelRegistration, sizeof...(kIndex)>{
      Kernel(kActivationOps[kIndex].type, Device::kCpu, __FILE__, __LINE__)
          .For(DType::kFloat32, [](KernelContext& ctx) { Apply(ctx, kActivationOps[kIndex].read(ctx)); })
          .Priority(kTuned)
          .MayOverwrite("X")...};
}

const auto kRegistrations = RegisterAll(std::make_index_sequence<kActivationOps.size()>());

}  // namespace
}  // namespace scull::cpu
