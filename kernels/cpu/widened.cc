// Dtypes that are too rare for loops of their own go through the kernel for a wider one.
#include <algorithm>
#include <deque>

#include "framework/bound_op.h"
#include "framework/registry.h"
#include "kernels/cpu/cast_tensor.h"
#include "kernels/cpu/copy_tensor.h"

namespace scull::cpu {
namespace {

using internal::BoundOp, internal::KernelInfo, internal::SlotInfo;

class WideningContext : public KernelContext {
 public:
  explicit WideningContext(const KernelContext& ctx) : KernelContext(ctx) {}

  // Integers wrap around on the way back, as they would have in the narrow arithmetic.
  void RunIn(DType wide) {
    const DType narrow = op().key_dtype();
    std::deque<Tensor> tensors;
    const auto widen = [&](const SlotInfo& slot, Tensor* input) {
      if (input->dtype() != narrow || slot.overridden_attr >= 0) return input;
      CastTensor(cpu(), *input, tensors.emplace_back(InScratch({wide, input->shape(), input->lod()})));
      return &tensors.back();
    };
    BoundOp widened(op().Map(widen, [&](const SlotInfo&, Tensor* output) {
      return output == nullptr ? nullptr : &tensors.emplace_back();
    }));
    widened.InferAtRunTime(/*input_types_changed=*/true);
    for (Tensor* output : widened.outputs.all()) {
      if (output != nullptr) *output = InScratch(output->type());
    }
    const std::vector<const KernelInfo*> kernels = internal::FindKernels(op().type(), Device::kCpu);
    const auto function = [&](const KernelInfo* kernel) { return kernel->FunctionFor(wide); };
    uint64_t no_random_state = 0;
    KernelContext ctx(widened, nullptr, cpu(), nullptr, no_random_state);
    function (*std::ranges::find_if(kernels, function))(ctx);
    for (size_t i = 0; i < widened.outputs.all().size(); ++i) {
      if (Tensor* output = op().outputs.all()[i]) CastTensor(cpu(), *widened.outputs.all()[i], *output);
    }
  }

 private:
  Tensor InScratch(const TensorType& type) const {
    return Tensor::Wrap(type, cpu().Scratch<double>(type.shape.Count()));
  }
};

template <typename>
void InInt32(KernelContext& ctx) {
  WideningContext(ctx).RunIn(DType::kInt32);
}

template <typename>
void InFloat64(KernelContext& ctx) {
  WideningContext(ctx).RunIn(DType::kFloat64);
}

template <typename>
void AlreadyWhole(KernelContext& ctx) {
  CopyTensor(ctx.cpu(), ctx.Input("X"), ctx.Output("Out"));
}

#define SCULL_REGISTER_SMALL_INTEGERS(op, ...) \
  SCULL_REGISTER_TYPED_KERNEL(op, Device::kCpu, InInt32, uint8_t, int8_t, int16_t __VA_OPT__(, ) __VA_ARGS__)

SCULL_REGISTER_SMALL_INTEGERS(elementwise_add, bool);
SCULL_REGISTER_SMALL_INTEGERS(elementwise_sub);
SCULL_REGISTER_SMALL_INTEGERS(elementwise_mul, bool);
SCULL_REGISTER_SMALL_INTEGERS(elementwise_div, bool);
SCULL_REGISTER_SMALL_INTEGERS(elementwise_floordiv);
SCULL_REGISTER_SMALL_INTEGERS(elementwise_mod);
SCULL_REGISTER_SMALL_INTEGERS(argsort);
SCULL_REGISTER_SMALL_INTEGERS(cumsum);
SCULL_REGISTER_SMALL_INTEGERS(isinf_v2);
SCULL_REGISTER_SMALL_INTEGERS(sign);

SCULL_REGISTER_TYPED_KERNEL(reduce_mean, Device::kCpu, InFloat64, bool, int32_t, int64_t);

SCULL_REGISTER_TYPED_KERNEL(ceil, Device::kCpu, AlreadyWhole, uint8_t, int8_t, int16_t, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(floor, Device::kCpu, AlreadyWhole, uint8_t, int8_t, int16_t, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(round, Device::kCpu, AlreadyWhole, int32_t, int64_t);

}  // namespace
}  // namespace scull::cpu
