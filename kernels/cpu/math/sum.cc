#include "kernels/cpu/copy_tensor.h"
#include "kernels/cpu/simd/sums.h"
#include "kernels/wrapping.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void ReferenceSum(KernelContext& ctx) {
  const auto terms = ctx.Inputs("X");
  T* out = ctx.Output("Out").data<T>();
  std::copy_n(terms[0]->data<T>(), terms[0]->size(), out);
  for (const Tensor* term : terms.subspan(1))
    std::transform(out, out + term->size(), term->data<T>(), out, WrappingAdd<T>);
}

template <typename T>
void Sum(KernelContext& ctx) {
  constexpr int64_t kStrip = 4096;  // Stays in the first-level cache while every term is added.
  const auto terms = ctx.Inputs("X");
  Tensor& out = ctx.Output("Out");
  if (terms.size() == 1) return CopyTensor(ctx.cpu(), *terms[0], out);
  const auto add = Sums<T>::Get().add;
  ctx.cpu().ParallelFor(out.size(), GrainForBytes(sizeof(T)), [&](const Part& part) {
    for (int64_t begin = part.begin; begin < part.end; begin += kStrip) {
      const auto strip = BroadcastBlock::Flat(begin, std::min(begin + kStrip, part.end));
      const T* so_far = terms[0]->data<T>();
      for (const Tensor* term : terms.subspan(1)) {
        add(strip, so_far, term->data<T>(), out.data<T>());
        so_far = out.data<T>();
      }
    }
  });
}

SCULL_REGISTER_TYPED_KERNEL(sum, Device::kCpu, ReferenceSum, float, double, bool, uint8_t, int8_t, int16_t,
                            int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(sum, Device::kCpu, Sum, float, double, int32_t, int64_t).Priority(kTuned);

}  // namespace
}  // namespace scull::cpu
