#include "kernels/cpu/broadcast_loop.h"
#include "kernels/cpu/cast_tensor.h"
#include "kernels/cpu/fill_tensor.h"
#include "kernels/cpu/integers.h"
#include "kernels/cpu/picked_rows.h"
#include "operators/broadcasting.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// What an op's indices pick from a tensor of this shape.
using Picker = PickedRows (*)(KernelContext& ctx, const Shape& x);

std::span<int64_t> ScratchRows(CpuContext& cpu, int64_t count) {
  return {cpu.Scratch<int64_t>(count), static_cast<size_t>(count)};
}

int64_t ResolveIndex(const Integers& indices, int64_t element, int64_t size) {
  const int64_t index = indices[element];
  SCULL_CHECK(index >= -size && index < size, "element {} of the indices is {}, but its axis has size {}",
              element, index, size);
  return index < 0 ? index + size : index;
}

// Steps to the next element in row-major order.
void Advance(Shape& position, const Shape& shape) {
  for (int axis = shape.rank() - 1; axis >= 0 && ++position[axis] == shape[axis]; --axis) position[axis] = 0;
}

PickedRows PickSlices(CpuContext& cpu, const Tensor& index, const AxisSplit& whole) {
  const Integers indices(index);
  const std::span rows = ScratchRows(cpu, index.size());
  for (int64_t i = 0; i < index.size(); ++i) rows[i] = ResolveIndex(indices, i, whole.length);
  return {whole, rows};
}

PickedRows Gathered(KernelContext& ctx, const Shape& x) {
  return PickSlices(ctx.cpu(), ctx.Input("Index"), SplitAt(x, ctx.Int("axis")));
}

PickedRows Selected(KernelContext& ctx, const Shape& x) {
  return PickSlices(ctx.cpu(), ctx.Input("Index"), SplitAt(x, ctx.Int("dim")));
}

PickedRows Scattered(KernelContext& ctx, const Shape& x) {
  return PickSlices(ctx.cpu(), ctx.Input("Ids"), SplitAt(x, 0));
}

PickedRows AtCoordinates(KernelContext& ctx, const Shape& x) {
  const Tensor& index = ctx.Input("Index");
  const Integers indices(index);
  const auto depth = static_cast<int>(index.shape().back());
  const std::span rows = ScratchRows(ctx.cpu(), index.shape().Count(0, index.rank() - 1));
  int64_t element = 0;
  for (int64_t& row : rows) {
    row = 0;
    for (int axis = 0; axis < depth; ++axis) row = row * x[axis] + ResolveIndex(indices, element++, x[axis]);
  }
  return {{1, x.Count(0, depth), x.Count(depth, x.rank())}, rows};
}

PickedRows PickElements(CpuContext& cpu, const Tensor& index, const Shape& x, int along) {
  const Integers indices(index);
  const std::span rows = ScratchRows(cpu, index.size());
  Shape position = Shape::Filled(x.rank(), 0);
  for (int64_t i = 0; i < index.size(); ++i, Advance(position, index.shape())) {
    int64_t row = 0;
    for (int axis = 0; axis < x.rank(); ++axis)
      row = row * x[axis] + (axis == along ? ResolveIndex(indices, i, x[axis]) : position[axis]);
    rows[i] = row;
  }
  return {{1, x.Count(), 1}, rows};
}

PickedRows AlongAxis(KernelContext& ctx, const Shape& x) {
  return PickElements(ctx.cpu(), ctx.Input("Index"), x, x.ResolveAxis(ctx.Int("Axis")));
}

PickedRows Sampled(KernelContext& ctx, const Shape& x) {
  return PickElements(ctx.cpu(), ctx.Input("Index"), x, 1);
}

PickedRows Masked(KernelContext& ctx, const Shape& x) {
  const Tensor& mask = ctx.Input("Mask");
  const auto [x_shape, mask_shape] = AlignOperands(x, mask.shape(), -1);
  const Shape shape = Broadcast(x_shape, mask_shape);
  const bool broadcasts = x_shape != mask_shape;
  const std::span rows = ScratchRows(ctx.cpu(), shape.Count());
  size_t count = 0;
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    if (mask.bytes()[broadcasts ? SourceOf(i, shape, mask_shape) : i] != std::byte{0})
      rows[count++] = broadcasts ? SourceOf(i, shape, x_shape) : i;
  }
  return {{1, x.Count(), 1}, rows.first(count)};
}

template <Picker kPick>
void Take(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  TakeRows(ctx.cpu(), x, kPick(ctx, x.shape()), ctx.Output("Out"));
}

void TakeAlongAxis(KernelContext& ctx) {
  const Tensor& x = ctx.Input("Input");
  TakeRows(ctx.cpu(), x, AlongAxis(ctx, x.shape()), ctx.Output("Result"));
}

void MaskedSelect(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const PickedRows picks = Masked(ctx, x.shape());
  if (Tensor* y = ctx.SizeOutput("Y", {x.dtype(), {picks.count()}})) TakeRows(ctx.cpu(), x, picks, *y);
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
struct Grad {
  template <typename T>
  static void Of(KernelContext& ctx) {
    SumBack<T>(ctx, kPick, "Out@GRAD", "X@GRAD");
  }
};

template <typename T>
void TakeAlongAxisGrad(KernelContext& ctx) {
  SumBack<T>(ctx, AlongAxis, "Result@GRAD", "Input@GRAD");
}

template <typename T>
void MaskedSelectGrad(KernelContext& ctx) {
  SumBack<T>(ctx, Masked, "Y@GRAD", "X@GRAD");
}

void WhereIndex(KernelContext& ctx) {
  const Tensor flags = CastTo<bool>(ctx.cpu(), ctx.Input("Condition"));
  const std::span bytes(flags.bytes(), flags.byte_size());
  Tensor* out = ctx.SizeOutput(
      "Out", {DType::kInt64, {flags.size() - std::ranges::count(bytes, std::byte{0}), flags.rank()}});
  if (out == nullptr) return;
  int64_t* coordinates = out->data<int64_t>();
  Shape position = Shape::Filled(flags.rank(), 0);
  for (const std::byte flag : bytes) {
    if (flag != std::byte{0}) coordinates = std::ranges::copy(position, coordinates).out;
    Advance(position, flags.shape());
  }
}

void ClearRows(const PickedRows& picks, Tensor& tensor) {
  const auto size = static_cast<int64_t>(SizeOf(tensor.dtype()));
  picks.ForEach([&](int64_t row, int64_t /*picked*/) {
    std::memset(tensor.bytes() + row * size, 0, picks.whole.inner * size);
  });
}

void OverwriteRows(const Tensor& from, const PickedRows& picks, Tensor& to) {
  const auto size = static_cast<int64_t>(SizeOf(to.dtype()));
  picks.ForEach([&](int64_t row, int64_t picked) {
    std::memcpy(to.bytes() + row * size, from.bytes() + picked * size, picks.whole.inner * size);
  });
}

template <typename T>
void Scatter(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  const PickedRows picks = Scattered(ctx, out.shape());
  CopyTensor(ctx.cpu(), ctx.Input("X"), out);
  if (ctx.Bool("overwrite")) return OverwriteRows(ctx.Input("Updates"), picks, out);
  ClearRows(picks, out);
  AddToRows<T>(ctx.Input("Updates"), picks, out);
}

template <typename T>
void ScatterNdAdd(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  CopyTensor(ctx.cpu(), ctx.Input("X"), out);
  AddToRows<T>(ctx.Input("Updates"), AtCoordinates(ctx, out.shape()), out);
}

template <Picker kPick, bool kReplaces>
void ScatterGrad(KernelContext& ctx) {
  const Tensor& out_grad = ctx.Input("Out@GRAD");
  const PickedRows picks = kPick(ctx, out_grad.shape());
  if (Tensor* updates_grad = ctx.OptionalOutput("Updates@GRAD"))
    TakeRows(ctx.cpu(), out_grad, picks, *updates_grad);
  if (Tensor* x_grad = ctx.OptionalOutput("X@GRAD")) {
    CopyTensor(ctx.cpu(), out_grad, *x_grad);
    if (kReplaces) ClearRows(picks, *x_grad);
  }
}

SCULL_REGISTER_KERNEL(gather, Device::kCpu, Take<Gathered>);
SCULL_REGISTER_TYPED_KERNEL(gather_grad, Device::kCpu, Grad<Gathered>::Of, float, double);
SCULL_REGISTER_KERNEL(index_select, Device::kCpu, Take<Selected>);
SCULL_REGISTER_TYPED_KERNEL(index_select_grad, Device::kCpu, Grad<Selected>::Of, float, double);
SCULL_REGISTER_KERNEL(gather_nd, Device::kCpu, Take<AtCoordinates>);
SCULL_REGISTER_TYPED_KERNEL(gather_nd_grad, Device::kCpu, Grad<AtCoordinates>::Of, float, double);
SCULL_REGISTER_KERNEL(index_sample, Device::kCpu, Take<Sampled>);
SCULL_REGISTER_TYPED_KERNEL(index_sample_grad, Device::kCpu, Grad<Sampled>::Of, float, double);
SCULL_REGISTER_KERNEL(take_along_axis, Device::kCpu, TakeAlongAxis);
SCULL_REGISTER_TYPED_KERNEL(take_along_axis_grad, Device::kCpu, TakeAlongAxisGrad, float, double);
SCULL_REGISTER_KERNEL(masked_select, Device::kCpu, MaskedSelect);
SCULL_REGISTER_TYPED_KERNEL(masked_select_grad, Device::kCpu, MaskedSelectGrad, float, double);
SCULL_REGISTER_KERNEL(where_index, Device::kCpu, WhereIndex);
SCULL_REGISTER_TYPED_KERNEL(scatter, Device::kCpu, Scatter, float, double, int32_t, int64_t);
SCULL_REGISTER_KERNEL(scatter_grad, Device::kCpu, (ScatterGrad<Scattered, true>));
SCULL_REGISTER_TYPED_KERNEL(scatter_nd_add, Device::kCpu, ScatterNdAdd, float, double, int32_t, int64_t);
SCULL_REGISTER_KERNEL(scatter_nd_add_grad, Device::kCpu, (ScatterGrad<AtCoordinates, false>));

}  // namespace
}  // namespace scull::cpu
