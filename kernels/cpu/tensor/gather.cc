#include "kernels/cpu/broadcast_loop.h"
#include "kernels/cpu/cast_tensor.h"
#include "kernels/cpu/tensor/picking.h"
#include "operators/broadcasting.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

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

void Scatter(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  const PickedRows picks = Scattered(ctx, out.shape());
  const Tensor updates = StartFrom(ctx.cpu(), ctx.Input("X"), ctx.Input("Updates"), out);
  if (ctx.Bool("overwrite")) return PutRows(ctx.cpu(), updates, picks, out);
  ClearRows(picks, out);
  PutRows(ctx.cpu(), updates, picks, out, Combination::kSum);
}

void ScatterNdAdd(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  const PickedRows picks = AtCoordinates(ctx, out.shape());
  PutRows(ctx.cpu(), StartFrom(ctx.cpu(), ctx.Input("X"), ctx.Input("Updates"), out), picks, out,
          Combination::kSum);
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
SCULL_REGISTER_TYPED_KERNEL(gather_grad, Device::kCpu, TakeGrad<Gathered>::Of, float, double);
SCULL_REGISTER_KERNEL(index_select, Device::kCpu, Take<Selected>);
SCULL_REGISTER_TYPED_KERNEL(index_select_grad, Device::kCpu, TakeGrad<Selected>::Of, float, double);
SCULL_REGISTER_KERNEL(gather_nd, Device::kCpu, Take<AtCoordinates>);
SCULL_REGISTER_TYPED_KERNEL(gather_nd_grad, Device::kCpu, TakeGrad<AtCoordinates>::Of, float, double);
SCULL_REGISTER_KERNEL(index_sample, Device::kCpu, Take<Sampled>);
SCULL_REGISTER_TYPED_KERNEL(index_sample_grad, Device::kCpu, TakeGrad<Sampled>::Of, float, double);
SCULL_REGISTER_KERNEL(take_along_axis, Device::kCpu, TakeAlongAxis);
SCULL_REGISTER_TYPED_KERNEL(take_along_axis_grad, Device::kCpu, TakeAlongAxisGrad, float, double);
SCULL_REGISTER_KERNEL(masked_select, Device::kCpu, MaskedSelect);
SCULL_REGISTER_TYPED_KERNEL(masked_select_grad, Device::kCpu, MaskedSelectGrad, float, double);
SCULL_REGISTER_KERNEL(where_index, Device::kCpu, WhereIndex);
SCULL_REGISTER_KERNEL(scatter, Device::kCpu, Scatter).MayOverwrite("X");
SCULL_REGISTER_KERNEL(scatter_grad, Device::kCpu, (ScatterGrad<Scattered, true>));
SCULL_REGISTER_KERNEL(scatter_nd_add, Device::kCpu, ScatterNdAdd).MayOverwrite("X");
SCULL_REGISTER_KERNEL(scatter_nd_add_grad, Device::kCpu, (ScatterGrad<AtCoordinates, false>));

}  // namespace
}  // namespace scull::cpu
