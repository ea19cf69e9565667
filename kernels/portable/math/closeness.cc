#include <charconv>
#include <cmath>

#include "framework/elements.h"
#include "kernels/portable/device.h"

namespace scull::portable {
namespace {

// A file may hold any byte for a bool.
template <typename T>
SCULL_ON_DEVICE T ElementAt(const T* elements, int64_t index) {
  if constexpr (std::is_same_v<T, bool>) {
    return reinterpret_cast<const uint8_t*>(elements)[index] != 0;
  } else {
    return elements[index];
  }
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
  const T* xs = ctx.Input("Input").data<T>();
  const T* ys = ctx.Input("Other").data<T>();
  bool* out = ctx.Output("Out").data<bool>();
  ForEach(ctx, ctx.Input("Input").size(), 8, [=] SCULL_ON_DEVICE(int64_t i) {
    const auto x = static_cast<double>(ElementAt(xs, i));
    const auto y = static_cast<double>(ElementAt(ys, i));
    out[i] = std::isfinite(x) && std::isfinite(y) ? std::abs(x - y) <= absolute + relative * std::abs(y)
                                                  : x == y || (equal_nan && std::isnan(x) && std::isnan(y));
  });
}

template <typename T>
void EqualAll(KernelContext& ctx) {
  static constexpr int64_t kStretch = 1 << 14;  // After each, a difference ends the search.
  const bool shapes_agree = ctx.Input("X").shape() == ctx.Input("Y").shape();
  const int64_t size = ctx.Input("X").size();
  const T* x = ctx.Input("X").data<T>();
  const T* y = ctx.Input("Y").data<T>();
  bool* out = ctx.Output("Out").data<bool>();
  ForEachTeam(ctx, 1, size, 1, [=] SCULL_ON_DEVICE(const Team& team, int64_t /*only*/) {
    bool are_equal = shapes_agree;
    for (int64_t first = 0; are_equal && first < size; first += kStretch) {
      const auto differs = [&](int64_t i) {
        return int32_t{ElementAt(x, first + i) != ElementAt(y, first + i)};
      };
      are_equal = team.Reduce<Sum<int32_t>>(std::min(size - first, int64_t{kStretch}), differs) == 0;
    }
    team.Once([&] { *out = are_equal; });
  });
}

SCULL_REGISTER_TYPED_KERNEL(isclose, kDevice, Isclose, float, double, bool, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(equal_all, kDevice, EqualAll, float, double, bool, int32_t, int64_t);

}  // namespace
}  // namespace scull::portable
