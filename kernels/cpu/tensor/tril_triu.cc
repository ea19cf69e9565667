#include <cstring>

#include "kernels/cpu/copy_tensor.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void Triangle(KernelContext& ctx) {
  Tensor& to = ctx.Output("Out");
  const auto size = static_cast<int64_t>(SizeOf(to.dtype()));
  const int64_t rows = to.shape()[to.rank() - 2];
  const int64_t columns = to.shape().back();
  const int64_t diagonal = std::clamp(ctx.Int("diagonal"), -rows, columns);
  const bool is_lower = ctx.Bool("lower");
  CopyTensor(ctx.cpu(), ctx.Input("X"), to);
  for (int64_t line = 0; line < to.size() / columns; ++line) {
    const int64_t edge = std::clamp<int64_t>(line % rows + diagonal + (is_lower ? 1 : 0), 0, columns);
    std::memset(to.bytes() + (line * columns + (is_lower ? edge : 0)) * size, 0,
                (is_lower ? columns - edge : edge) * size);
  }
}

SCULL_REGISTER_KERNEL(tril_triu, Device::kCpu, Triangle);

}  // namespace
}  // namespace scull::cpu
