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
