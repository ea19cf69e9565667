#include <cmath>

#include "kernels/portable/device.h"
#include "kernels/portable/sequence/steps_of_rows.h"

namespace scull::portable {
namespace {

const double* ListPeriods(const KernelContext& ctx, int64_t count) {
  const std::span periods(ctx.cpu().Scratch<double>(count), count);
  for (int64_t i = 0; i < count; ++i)
    periods[i] = std::pow(10000.0, count == 1 ? 1 : static_cast<double>(i) / static_cast<double>(count - 1));
  return Upload<double>(ctx, periods);
}

template <typename T>
void AddPositionEncoding(KernelContext& ctx) {
  const Tensor& input = ctx.Input("X");
  const int64_t width = input.shape().back();
  const int64_t half = width / 2;
  const double alpha = ctx.Float("alpha");
  const double beta = ctx.Float("beta");
  const double* periods = ListPeriods(ctx, half);
  const RowStep* steps = Upload(ctx, ListRowSteps(ctx, input, input.rank() == 3 ? nullptr : &input.lod()[0]));
  const T* x = input.data<T>();
  T* out = ctx.Output("Out").data<T>();
  ForEachTeam(ctx, input.size() / width, half, 40, [=] SCULL_ON_DEVICE(const Team& team, int64_t row) {
    const T* from = x + row * width;
    T* to = out + row * width;
    team.ForEach(half, [&](int64_t i) {
      const double angle = static_cast<double>(steps[row].before) / periods[i];
      const double waves[] = {std::sin(angle), std::cos(angle)};
      to[i] = static_cast<T>(alpha * from[i] + beta * waves[0]);
      to[half + i] = static_cast<T>(alpha * from[half + i] + beta * waves[1]);
    });
  });
}

SCULL_REGISTER_TYPED_KERNEL(add_position_encoding, kDevice, AddPositionEncoding, float, double);

}  // namespace
}  // namespace scull::portable
