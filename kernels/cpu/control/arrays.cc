#include "framework/elements.h"
#include "framework/tensor_array.h"
#include "kernels/cpu/copy_tensor.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

using internal::ArrayEntries, internal::EntriesOf, internal::TensorAccess;

int64_t ReadPosition(const KernelContext& ctx) {
  return static_cast<int64_t>(ReadElement(ctx.Input("I"), 0));
}

void Write(KernelContext& ctx) {
  constexpr int64_t kLongestGap = 1 << 20;
  const Tensor& array = ctx.Input("Array");
  const Tensor& x = ctx.Input("X");
  const int64_t position = ReadPosition(ctx);
  SCULL_CHECK(position >= 0 && position <= array.size() + kLongestGap,
              "I is {}, but the array has {} entries", position, array.size());
  auto* earlier =
      array.size() == 0 ? nullptr : reinterpret_cast<ArrayEntries*>(const_cast<std::byte*>(array.bytes()));
  const bool appends =
      earlier != nullptr && position >= array.size() && std::ssize(earlier->tensors) == array.size();
  const auto entries = appends ? earlier->shared_from_this() : std::make_shared<ArrayEntries>();
  if (!appends) entries->tensors.assign(EntriesOf(array).begin(), EntriesOf(array).end());
  entries->tensors.resize(std::max(array.size(), position + 1));
  CopyTensor(ctx.cpu(), x, entries->tensors[position] = Tensor::Uninitialized(x.type()));
  Tensor& out = *ctx.SizeOutput("Out", {x.dtype(), {std::ssize(entries->tensors)}, {}, true});
  TensorAccess::SetMemory(out, entries.get());
  TensorAccess::SetOwner(out, entries);
}

void Read(KernelContext& ctx) {
  CopyTensor(ctx.cpu(), EntriesOf(ctx.Input("X"))[ReadPosition(ctx)], ctx.Output("Out"));
}

void Length(KernelContext& ctx) { *ctx.Output("Out").data<int64_t>() = ctx.Input("X").size(); }

SCULL_REGISTER_KERNEL(write_to_array, Device::kCpu, Write);
SCULL_REGISTER_KERNEL(read_from_array, Device::kCpu, Read);
SCULL_REGISTER_KERNEL(lod_array_length, Device::kCpu, Length);

}  // namespace
}  // namespace scull::cpu
