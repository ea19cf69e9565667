#include "kernels/cpu/grain.h"
#include "kernels/cpu/math/special_functions.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T, typename Function>
void Map(CpuContext& cpu, const Tensor& x, Tensor& out, Function function) {
  constexpr int64_t kMultipliesEach = 256;
  cpu.ParallelFor(x.size(), GrainForMultiplies(kMultipliesEach), [&](const Part& part) {
    std::transform(x.data<T>() + part.begin, x.data<T>() + part.end, out.data<T>() + part.begin, function);
  });
}

template <double (*kFunction)(double)>
struct Special {
  template <typename T>
  static void Run(KernelContext& ctx) {
    Map<T>(ctx.cpu(), ctx.Input("X"), ctx.Output("Out"), kFunction);
  }

  template <typename T>
  static void RunNewer(KernelContext& ctx) {
    Map<T>(ctx.cpu(), ctx.Input("x"), ctx.Output("out"), kFunction);
  }
};

template <typename T>
void PolygammaOfOrder(KernelContext& ctx) {
  const auto order = static_cast<int>(ctx.Int("n"));
  Map<T>(ctx.cpu(), ctx.Input("x"), ctx.Output("out"), [=](double x) { return Polygamma(order, x); });
}

SCULL_REGISTER_TYPED_KERNEL(erfinv, Device::kCpu, Special<InverseErf>::Run, float, double);
SCULL_REGISTER_TYPED_KERNEL(lgamma, Device::kCpu, Special<LogGamma>::Run, float, double);
SCULL_REGISTER_TYPED_KERNEL(digamma, Device::kCpu, Special<Digamma>::Run, float, double);
SCULL_REGISTER_TYPED_KERNEL(polygamma, Device::kCpu, PolygammaOfOrder, float, double);
SCULL_REGISTER_TYPED_KERNEL(i0, Device::kCpu, Special<BesselI0>::RunNewer, float, double);
SCULL_REGISTER_TYPED_KERNEL(i1, Device::kCpu, Special<BesselI1>::RunNewer, float, double);
SCULL_REGISTER_TYPED_KERNEL(i0e, Device::kCpu, Special<ScaledBesselI0>::RunNewer, float, double);
SCULL_REGISTER_TYPED_KERNEL(i1e, Device::kCpu, Special<ScaledBesselI1>::RunNewer, float, double);

}  // namespace
}  // namespace scull::cpu
