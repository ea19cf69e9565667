#include <cmath>
#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

#include "kernels/broadcast_index.h"
#include "kernels/portable/device.h"
#include "kernels/shared.h"
#include "operators/broadcasting.h"

namespace scull::portable {
namespace {

constexpr int64_t kCost = 256;

SCULL_SHARED double InverseErf(double x) {
  const double size = std::abs(x);
  if (!(size <= 1)) return NAN;
  double root = -Eigen::numext::ndtri((1 - size) / 2) / std::numbers::sqrt2;
  // The subtraction loses the digits of a small x, and one step of Newton's method brings them back.
  if (size < 0.5) root -= (std::erf(root) - size) * std::exp(root * root) / (2 * std::numbers::inv_sqrtpi);
  return std::copysign(root, x);
}

// That of <cmath> is not safe for several threads.
SCULL_SHARED double LogGamma(double x) { return Eigen::numext::lgamma(x); }
SCULL_SHARED double Digamma(double x) { return x == 0 ? -1 / x : Eigen::numext::digamma(x); }

SCULL_SHARED double Polygamma(int order, double x) {
  if (order == 0) return Digamma(x);
  if (x <= 0 && x == std::floor(x)) return order % 2 == 1 ? INFINITY : -INFINITY;
  const auto at = [=](double place) { return Eigen::numext::polygamma<double>(order, place); };
  if (!(x < 0)) return at(x);
  // Eigen would add up a term for each whole step to 0. Mirrored, those are the difference of two tails.
  const double fraction = x - std::floor(x);
  const double steps = at(1 - fraction) - at(1 - x);
  return at(fraction) + (order % 2 == 1 ? steps : -steps);
}

SCULL_SHARED double BesselI0(double x) { return std::isinf(x) ? std::abs(x) : Eigen::numext::bessel_i0(x); }
SCULL_SHARED double BesselI1(double x) { return std::isinf(x) ? x : Eigen::numext::bessel_i1(x); }
SCULL_SHARED double ScaledBesselI0(double x) { return Eigen::numext::bessel_i0e(x); }
SCULL_SHARED double ScaledBesselI1(double x) { return Eigen::numext::bessel_i1e(x); }

template <typename T, typename Function>
void Map(const KernelContext& ctx, Name from, Name to, const Function& function) {
  const T* x = ctx.Input(from).data<T>();
  T* out = ctx.Output(to).data<T>();
  ForEach(ctx, ctx.Input(from).size(), kCost,
          [=] SCULL_ON_DEVICE(int64_t i) { out[i] = static_cast<T>(function(x[i])); });
}

template <double (*kFunction)(double)>
struct Special {
  SCULL_ON_DEVICE double operator()(double x) const { return kFunction(x); }

  template <typename T>
  static void Run(KernelContext& ctx) {
    Map<T>(ctx, "X", "Out", Special());
  }

  template <typename T>
  static void RunNewer(KernelContext& ctx) {
    Map<T>(ctx, "x", "out", Special());
  }
};

template <typename T>
void PolygammaOfOrder(KernelContext& ctx) {
  const auto order = static_cast<int>(ctx.Int("n"));
  Map<T>(ctx, "x", "out", [=] SCULL_ON_DEVICE(double x) { return Polygamma(order, x); });
}

template <typename T>
void UpperGammaRatio(KernelContext& ctx) {
  const Shape& shape = ctx.Output("out").shape();
  const BroadcastIndex in_x(shape, AlignRight(ctx.Input("x").shape(), shape.rank()));
  const BroadcastIndex in_y(shape, AlignRight(ctx.Input("y").shape(), shape.rank()));
  const T* x = ctx.Input("x").data<T>();
  const T* y = ctx.Input("y").data<T>();
  T* out = ctx.Output("out").data<T>();
  ForEach(ctx, shape.Count(), kCost, [=] SCULL_ON_DEVICE(int64_t i) {
    out[i] = static_cast<T>(Eigen::numext::igammac<double>(x[in_x(i)], y[in_y(i)]));
  });
}

SCULL_REGISTER_TYPED_KERNEL(erfinv, kDevice, Special<InverseErf>::Run, float, double);
SCULL_REGISTER_TYPED_KERNEL(lgamma, kDevice, Special<LogGamma>::Run, float, double);
SCULL_REGISTER_TYPED_KERNEL(digamma, kDevice, Special<Digamma>::Run, float, double);
SCULL_REGISTER_TYPED_KERNEL(polygamma, kDevice, PolygammaOfOrder, float, double);
SCULL_REGISTER_TYPED_KERNEL(gammaincc, kDevice, UpperGammaRatio, float, double);
SCULL_REGISTER_TYPED_KERNEL(i0, kDevice, Special<BesselI0>::RunNewer, float, double);
SCULL_REGISTER_TYPED_KERNEL(i1, kDevice, Special<BesselI1>::RunNewer, float, double);
SCULL_REGISTER_TYPED_KERNEL(i0e, kDevice, Special<ScaledBesselI0>::RunNewer, float, double);
SCULL_REGISTER_TYPED_KERNEL(i1e, kDevice, Special<ScaledBesselI1>::RunNewer, float, double);

}  // namespace
}  // namespace scull::portable
