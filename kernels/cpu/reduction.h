#pragma once

#include "scull/cpu_context.h"
#include "scull/tensor.h"

// The reverse of broadcasting.
// `shape` is that of `sums` at the rank of `terms`, with 1 on the axes to sum over.
namespace scull::cpu {

using SumToShapeFunction = void (*)(CpuContext& cpu, const Tensor& terms, const Shape& shape, Tensor& sums);

template <typename T>
void SumToShape(CpuContext& cpu, const Tensor& terms, const Shape& shape, Tensor& sums);

template <typename T>
void ReferenceSumToShape(CpuContext& cpu, const Tensor& terms, const Shape& shape, Tensor& sums);

template <typename T>
struct RowBlock;

// Combines rows as Sums::sum_rows adds them.
template <typename T>
using RowFolder = void (*)(const RowBlock<T>& block, int64_t count, T* results);

// SumToShape for any operation whose terms may be taken in any order.
template <typename T>
void FoldToShape(CpuContext& cpu, const Tensor& terms, const Shape& shape, Tensor& results, RowFolder<T> fold,
                 T of_nothing);

}  // namespace scull::cpu
