#include <charconv>
#include <cmath>

#include "framework/elements.h"
#include "kernels/cpu/grain.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// A file may hold any byte for a bool.
template <typename T>
T ElementAt(const Tensor& tensor, int64_t index) {
  if constexpr (std::is_same_v<T, bool>) return tensor.bytes()[index] != std::byte{0};
  return tensor.data<T>()[index];
}

double ReadTolerance(const OpContext& ctx, Name slot, Name attribute) {
  if (const Tensor* tensor = ctx.OptionalInput(slot)) return static_cast<double>(ReadElement(*tensor, 0));
  const std::string& text = ctx.String(attribute);
  double tolerance = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), tolerance);
  SCULL_CHECK(error == std::errc() && end == text.data() + text.size(), "{} must spell a number, but is '{}'",
              attribute.text(), text);
  return tolerance;
}

template <typename T>
void Isclose(KernelContext& ctx) {
  const double relative = ReadTolerance(ctx, "Rtol", "rtol");
  const double absolute = ReadTolerance(ctx, "Atol", "atol");
  const bool equal_nan = ctx.Bool("equal_nan");
  const auto are_close = [=](double x, double y) {
    if (std::isfinite(x) && std::isfinite(y)) return std::abs(x - y) <= absolute + relative * std::abs(y);
    return x == y || (equal_nan && std::isnan(x) && std::isnan(y));
  };
  const Tensor& x = ctx.Input("Input");
  const Tensor& y = ctx.Input("Other");
  bool* out = ctx.Output("Out").data<bool>();
  ctx.cpu().ParallelFor(x.size(), GrainForBytes(sizeof(T)), [&](const Part& part) {
    for (int64_t i = part.begin; i < part.end; ++i)
      out[i] = are_close(static_cast<double>(ElementAt<T>(x, i)), static_cast<double>(ElementAt<T>(y, i)));
  });
}

template <typename T>
void EqualAll(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const Tensor& y = ctx.Input("Y");
  bool are_equal = x.shape() == y.shape();
  for (int64_t i = 0, count = x.size(); are_equal && i < count; ++i)
    are_equal = ElementAt<T>(x, i) == ElementAt<T>(y, i);
  *ctx.Output("Out").data<bool>() = are_equal;
}

SCULL_REGISTER_TYPED_KERNEL(isclose, Device::kCpu, Isclose, float, double, bool, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(equal_all, Device::kCpu, EqualAll, float, double, bool, int32_t, int64_t);

}  // namespace
}  // namespace scull::cpu
