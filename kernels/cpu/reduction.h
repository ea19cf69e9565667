#pragma once

#include "scull/cpu_context.h"
#include "scull/tensor.h"

// The reverse of broadcasting. `shape` is that of `sums` at the rank of `terms`, with 1 on the axes to sum
// over.
namespace scull::cpu {

using SumToShapeFunction = void (*)(CpuContext& cpu, const Tensor& terms, const Shape& shape, Tensor& sums);

template <typename T>
void SumToShape(CpuContext& cpu, const Tensor& terms, const Shape& shape, Tensor& sums);

template <typename T>
void ReferenceSumToShape(CpuContext& cpu, const Tensor& terms, const Shape& shape, Tensor& sums);

}  // namespace scull::cpu
