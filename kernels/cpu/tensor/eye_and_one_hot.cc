#include <cstring>

#include "kernels/cpu/fill_tensor.h"
#include "kernels/cpu/integers.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// Clears a tensor, and then sets single elements to one.
class Marker {
 public:
  Marker(CpuContext& cpu, Tensor& tensor) : elements_(tensor.bytes()), size_(SizeOf(tensor.dtype())) {
    FillTensor(cpu, 0, tensor);
    StoreNumber(1, tensor.dtype(), one_.data());
  }

  void Mark(int64_t element) const { std::memcpy(elements_ + element * size_, one_.data(), size_); }

 private:
  std::byte* elements_;
  size_t size_;
  std::array<std::byte, 8> one_{};
};

void Eye(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  const Marker marker(ctx.cpu(), out);
  for (int64_t i = 0; i < std::min(out.shape()[0], out.shape()[1]); ++i) marker.Mark(i * out.shape()[1] + i);
}

void OneHot(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const Integers indices(x);
  const int64_t depth = ctx.Int("depth");
  const Marker marker(ctx.cpu(), ctx.Output("Out"));
  for (int64_t i = 0; i < x.size(); ++i) {
    if (indices[i] >= 0 && indices[i] < depth) {
      marker.Mark(i * depth + indices[i]);
    } else {
      SCULL_CHECK(ctx.Bool("allow_out_of_range"), "element {} of X is {}, but depth is {}", i, indices[i],
                  depth);
    }
  }
}

SCULL_REGISTER_KERNEL(eye, Device::kCpu, Eye);
SCULL_REGISTER_KERNEL(one_hot, Device::kCpu, OneHot);
SCULL_REGISTER_KERNEL(one_hot_v2, Device::kCpu, OneHot);

}  // namespace
}  // namespace scull::cpu
