#include <cstring>

#include "kernels/cpu/integers.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void Multiplex(KernelContext& ctx) {
  const auto choices = ctx.Inputs("X");
  const Integers ids(ctx.Input("Ids"));
  Tensor& out = ctx.Output("Out");
  const size_t width = out.byte_size() / out.shape()[0];
  for (int64_t row = 0; row < out.shape()[0]; ++row) {
    SCULL_CHECK(ids[row] >= 0 && ids[row] < std::ssize(choices),
                "element {} of Ids is {}, but X has {} tensors", row, ids[row], choices.size());
    std::memcpy(out.bytes() + row * width, choices[ids[row]]->bytes() + row * width, width);
  }
}

SCULL_REGISTER_KERNEL(multiplex, Device::kCpu, Multiplex);

}  // namespace
}  // namespace scull::cpu
