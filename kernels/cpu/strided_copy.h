#pragma once

#include <array>

#include "kernels/strided_view.h"
#include "scull/cpu_context.h"
#include "scull/tensor.h"

namespace scull::cpu {

// The tensors have one dtype and do not overlap. The views have the same sizes, apart from those of 1.
void CopyStrided(CpuContext& cpu, const Tensor& from, const StridedView& source, Tensor& to,
                 const StridedView& target);

// These fill `to` with the elements of a view.
inline void CopyFromView(CpuContext& cpu, const Tensor& from, const StridedView& source, Tensor& to) {
  CopyStrided(cpu, from, source, to, source.Packed());
}
void ReferenceCopyFromView(const Tensor& from, const StridedView& source, Tensor& to);

// The reverse, which is also the gradient: what lies outside the view becomes zero.
void CopyToView(CpuContext& cpu, const Tensor& from, Tensor& to, const StridedView& target);

// A tensor whose elements lie in scratch memory.
inline Tensor ScratchTensor(CpuContext& cpu, DType dtype, const Shape& shape) {
  const Shape bytes{shape.Count(), static_cast<int64_t>(SizeOf(dtype))};
  return Tensor::Wrap({dtype, shape}, cpu.Scratch<std::byte>(bytes.Count()));
}

}  // namespace scull::cpu
