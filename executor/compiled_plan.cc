#include "executor/compiled_plan.h"

#include <deque>

#include "framework/elements.h"
#include "framework/messages.h"
#include "framework/open_types.h"
#include "framework/tensor_access.h"

namespace scull::internal {

const KernelInfo& Step::KernelFor(DType dtype) const {
  for (const KernelInfo* kernel : kernels) {
    if (kernel->FunctionFor(dtype) != nullptr) return *kernel;
  }
  Fail("{} is not supported; the dtype must be one of {}", dtype, Join(ListDTypes(kernels)));
}

BoundOp Bind(const Step& step, std::span<Tensor> values) {
  return BoundOp(step.Map(
      [&](const SlotInfo&, ValueId input) { return &values[input]; },
      [&](const SlotInfo&, ValueId output) { return output == kNoValue ? nullptr : &values[output]; }));
}

const void* CompiledPlan::PreparedFor(const Step& step, const KernelInfo& kernel,
                                      const BoundOp& running) const {
  LatePreparation* late = step.late.get();
  if (late == nullptr || kernel.prepare == nullptr) return step.prepared.get();
  std::call_once(late->once, [&] {
    // As at build time, only the constants have elements and sizes.
    std::deque<Tensor> tensors;
    size_t operand = 0;
    BoundOp preview(step.Map(
        [&](const SlotInfo&, ValueId input) {
          const TensorType& type = running.inputs.all()[operand++]->type();
          const bool is_constant = values[input].bytes() != nullptr;
          return &tensors.emplace_back(is_constant ? values[input]
                                                   : TensorAccess::WithoutMemory(WithoutSizes(type)));
        },
        [&](const SlotInfo&, ValueId output) {
          return output == kNoValue ? nullptr : &tensors.emplace_back();
        }));
    late->prepared = kernel.prepare(PrepareContext(preview));
    late->kernel = &kernel;
  });
  return late->kernel == &kernel ? late->prepared.get() : nullptr;
}

Tensor CompiledPlan::FitFeed(size_t index, const Tensor& tensor, const WarningHandler& on_warning) const {
  SCULL_CHECK(index < feeds.size(), "there is no feed {}; the plan has {}", index, feeds.size());
  const std::string& name = feed_names[index];
  const TensorType& declared = feed_types[index];
  SCULL_CHECK(tensor.type().known(), "feed '{}' is missing; it must be {}", name, declared);
  SCULL_CHECK(!declared.is_array && !tensor.type().is_array,
              "feed '{}' is a tensor array, which cannot be fed", name);
  const Device place = device == Device::kCpu ? device : tensor.device();
  if (!declared.known()) return tensor.To(place);

  SCULL_CHECK(tensor.rank() == declared.shape.rank(),
              "feed '{}' must have rank {}, as in {}, but has shape {}", name, declared.shape.rank(),
              declared.shape, tensor.shape());
  SCULL_CHECK(declared.lod.empty() || !tensor.lod().empty(),
              "feed '{}' must have a LoD (lod_level {}), but has none. In a file, its offsets go under the "
              "key '{}.lod0': [0, 3, 7] for sequences of 3 and 4 rows",
              name, declared.lod.levels(), name);
  if (on_warning && !Agree(tensor.shape(), declared.shape)) {
    on_warning(Format("feed '{}' has shape {}, but is declared as {}", name, tensor.shape(), declared.shape));
  }
  if (on_warning && !declared.lod.empty() && tensor.lod().levels() != declared.lod.levels()) {
    on_warning(Format("feed '{}' has a LoD of {} levels, but is declared with {}", name,
                      tensor.lod().levels(), declared.lod.levels()));
  }
  if (tensor.dtype() == declared.dtype) return tensor.To(place);
  return Concerning(Format("feed '{}' is {} and must convert to {}", name, tensor.dtype(), declared.dtype),
                    [&] { return ConvertTensor(tensor.To(Device::kCpu), declared.dtype); });
}

}  // namespace scull::internal
