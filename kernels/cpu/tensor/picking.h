#pragma once

#include "kernels/cpu/fill_tensor.h"
#include "kernels/cpu/integers.h"
#include "kernels/cpu/picked_rows.h"
#include "operators/tensor/indexing.h"

// From indices to rows, and the kernels that read or write the rows that an op picks.
namespace scull::cpu {

// What an op's indices pick from a tensor of this shape.
using Picker = PickedRows (*)(KernelContext& ctx, const Shape& x);

inline std::span<int64_t> ScratchRows(CpuContext& cpu, int64_t count) {
  return {cpu.Scratch<int64_t>(count), static_cast<size_t>(count)};
}

inline int64_t ResolveIndex(const Integers& indices, int64_t element, int64_t size) {
  const int64_t index = indices[element];
  SCULL_CHECK(index >= -size && index < size, "element {} of the indices is {}, but its axis has size {}",
              element, index, size);
  return index < 0 ? index + size : index;
}

// Steps to the next element in row-major order.
inline void Advance(Shape& position, const Shape& shape) {
  for (int axis = shape.rank() - 1; axis >= 0 && ++position[axis] == shape[axis]; --axis) position[axis] = 0;
}

PickedRows PickSlices(CpuContext& cpu, const Tensor& index, const AxisSplit& whole);
// As take_along_axis does.
PickedRows PickElements(CpuContext& cpu, const Tensor& index, const Shape& x, int along);

template <Picker kPick>
void Take(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  TakeRows(ctx.cpu(), x, kPick(ctx, x.shape()), ctx.Output("Out"));
}

template <typename T>
void SumBack(KernelContext& ctx, Picker pick, Name from, Name to) {
  const Tensor& out_grad = ctx.Input(from);
  Tensor& x_grad = ctx.Output(to);
  const PickedRows picks = pick(ctx, x_grad.shape());
  const int64_t picked = picks.whole.lanes() * picks.count();
  SCULL_CHECK(out_grad.size() == picked, "{} must have {} elements, but has {}", from.text(), picked,
              out_grad.size());
  FillTensor(ctx.cpu(), 0, x_grad);
  AddToRows<T>(out_grad, picks, x_grad);
}

template <Picker kPick>
struct TakeGrad {
  template <typename T>
  static void Of(KernelContext& ctx) {
    SumBack<T>(ctx, kPick, "Out@GRAD", "X@GRAD");
  }
};

// For kernels that change a part of x and may overwrite it: `out` gets x's elements, unless it has x's
// memory. Returns `updates`, or a copy if they lie in that memory too.
Tensor StartFrom(CpuContext& cpu, const Tensor& x, const Tensor& updates, Tensor& out);

// Combines the rows of `from` into those of `to` that were picked for them, with or without what these held.
void PutRows(CpuContext& cpu, const Tensor& from, const PickedRows& picks, Tensor& to,
             Combination combination = Combination::kLast, bool includes_own = true);

}  // namespace scull::cpu
