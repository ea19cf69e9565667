#include "kernels/cpu/math/special_functions.h"

#include <cmath>
#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

namespace scull::cpu {

double InverseErf(double x) {
  const double size = std::abs(x);
  if (!(size <= 1)) return NAN;
  double root = -Eigen::numext::ndtri((1 - size) / 2) / std::numbers::sqrt2;
  // The subtraction loses the digits of a small x, and one step of Newton's method brings them back.
  if (size < 0.5) root -= (std::erf(root) - size) * std::exp(root * root) / (2 * std::numbers::inv_sqrtpi);
  return std::copysign(root, x);
}

double LogGamma(double x) { return Eigen::numext::lgamma(x); }
double Digamma(double x) { return x == 0 ? -1 / x : Eigen::numext::digamma(x); }

double Polygamma(int order, double x) {
  if (order == 0) return Digamma(x);
  if (x <= 0 && x == std::floor(x)) return order % 2 == 1 ? INFINITY : -INFINITY;
  const auto at = [=](double place) { return Eigen::numext::polygamma<double>(order, place); };
  if (!(x < 0)) return at(x);
  // Eigen would add up a term for each whole step to 0. Mirrored, those are the difference of two tails.
  const double fraction = x - std::floor(x);
  const double steps = at(1 - fraction) - at(1 - x);
  return at(fraction) + (order % 2 == 1 ? steps : -steps);
}

double UpperGammaRatio(double a, double x) { return Eigen::numext::igammac(a, x); }

double BesselI0(double x) { return std::isinf(x) ? std::abs(x) : Eigen::numext::bessel_i0(x); }
double BesselI1(double x) { return std::isinf(x) ? x : Eigen::numext::bessel_i1(x); }
double ScaledBesselI0(double x) { return Eigen::numext::bessel_i0e(x); }
double ScaledBesselI1(double x) { return Eigen::numext::bessel_i1e(x); }

}  // namespace scull::cpu
