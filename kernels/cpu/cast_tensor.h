#pragma once

#include "scull/cpu_context.h"
#include "scull/tensor.h"

namespace scull::cpu {

// Converts each element as the op cast does. The two have the same size.
void CastTensor(CpuContext& cpu, const Tensor& from, Tensor& to);

// The tensor itself if it holds T, or else a copy in scratch memory that does.
template <typename T>
Tensor CastTo(CpuContext& cpu, const Tensor& tensor) {
  if (tensor.dtype() == DTypeOf<T>()) return tensor;
  Tensor copy = Tensor::Wrap({DTypeOf<T>(), tensor.shape()}, cpu.Scratch<T>(tensor.size()));
  CastTensor(cpu, tensor, copy);
  return copy;
}

}  // namespace scull::cpu
