#pragma once

#include "framework/tensor_array.h"
#include "kernels/cpu/copy_tensor.h"
#include "scull/op_context.h"

// What the kernels of tensor arrays share.
namespace scull::cpu {

using internal::ArrayEntries, internal::EntriesOf;

// Null for an empty array.
inline std::shared_ptr<ArrayEntries> SharedEntries(const Tensor& array) {
  if (array.size() == 0) return nullptr;
  return reinterpret_cast<ArrayEntries*>(const_cast<std::byte*>(array.bytes()))->shared_from_this();
}

// Makes an output the array of the first `length` of these entries.
inline void SetArray(const KernelContext& ctx, Name slot, DType dtype, std::shared_ptr<ArrayEntries> entries,
                     int64_t length) {
  Tensor* out = ctx.SizeOutput(slot, {dtype, {length}, {}, true});
  if (out == nullptr) return;
  internal::TensorAccess::SetMemory(*out, entries.get());
  internal::TensorAccess::SetOwner(*out, std::move(entries));
}

inline void SetArray(const KernelContext& ctx, Name slot, DType dtype, std::vector<Tensor> tensors) {
  const auto entries = std::make_shared<ArrayEntries>();
  entries->tensors = std::move(tensors);
  SetArray(ctx, slot, dtype, entries, std::ssize(entries->tensors));
}

// A negative position counts from the end.
inline const Tensor& WrittenEntry(const Tensor& array, int64_t position) {
  SCULL_CHECK(position >= -array.size() && position < array.size(), "there is no entry {} in an array of {}",
              position, array.size());
  const Tensor& entry = EntriesOf(array)[position < 0 ? position + array.size() : position];
  SCULL_CHECK(entry.type().known(), "entry {} of the array was never written", position);
  return entry;
}

inline void CopyToOutput(const KernelContext& ctx, Name slot, const Tensor& entry) {
  if (Tensor* out = ctx.SizeOutput(slot, entry.type())) CopyTensor(ctx.cpu(), entry, *out);
}

}  // namespace scull::cpu
