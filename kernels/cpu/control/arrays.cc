#include "kernels/cpu/control/array_entries.h"
#include "kernels/cpu/integers.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

void Write(KernelContext& ctx) {
  constexpr int64_t kLongestGap = 1 << 16;
  const Tensor& array = ctx.Input("Array");
  const Tensor& x = ctx.Input("X");
  const int64_t position = Integers(ctx.Input("I"))[0];
  SCULL_CHECK(position >= 0 && position <= array.size() + kLongestGap,
              "I is {}, but the array has {} entries", position, array.size());
  std::shared_ptr<ArrayEntries> entries = SharedEntries(array);
  const bool appends = entries && position >= array.size() && std::ssize(entries->tensors) == array.size();
  if (!appends) {
    entries = std::make_shared<ArrayEntries>();
    entries->tensors.assign(EntriesOf(array).begin(), EntriesOf(array).end());
  }
  entries->tensors.resize(std::max(array.size(), position + 1));
  CopyTensor(ctx.cpu(), x, entries->tensors[position] = Tensor::Uninitialized(x.type()));
  SetArray(ctx, "Out", x.dtype(), entries, std::ssize(entries->tensors));
}

void Read(KernelContext& ctx) {
  CopyTensor(ctx.cpu(), EntriesOf(ctx.Input("X"))[Integers(ctx.Input("I"))[0]], ctx.Output("Out"));
}

void Pop(KernelContext& ctx) {
  const Tensor& array = ctx.Input("Array");
  const Tensor& entry = WrittenEntry(array, ctx.Int("index"));
  const std::span<const Tensor> entries = EntriesOf(array);
  CopyToOutput(ctx, "Out", entry);
  std::vector<Tensor> rest(entries.begin(), entries.end());
  rest.erase(rest.begin() + (&entry - entries.data()));
  SetArray(ctx, "ArrayOut", array.dtype(), std::move(rest));
}

void Erase(KernelContext& ctx) {
  const Tensor& array = ctx.Input("X");
  std::vector<Tensor> entries(EntriesOf(array).begin(), EntriesOf(array).end());
  if (const int64_t position = Integers(ctx.Input("I"))[0]; position >= 0 && position < array.size())
    entries[position] = {};
  SetArray(ctx, "Out", array.dtype(), std::move(entries));
}

void Length(KernelContext& ctx) { *ctx.Output("Out").data<int64_t>() = ctx.Input("X").size(); }

SCULL_REGISTER_KERNEL(write_to_array, Device::kCpu, Write);
SCULL_REGISTER_KERNEL(read_from_array, Device::kCpu, Read);
SCULL_REGISTER_KERNEL(array_pop, Device::kCpu, Pop);
SCULL_REGISTER_KERNEL(array_erase, Device::kCpu, Erase);
SCULL_REGISTER_KERNEL(lod_array_length, Device::kCpu, Length);

}  // namespace
}  // namespace scull::cpu
