#include "kernels/axis_split.h"
#include "kernels/cuda/strided_copy.h"
#include "kernels/cuda/units.h"
#include "kernels/views.h"
#include "operators/tensor/attribute_values.h"

namespace scull::cuda {
namespace {

void Copy(KernelContext& ctx) { CopyTensor(StreamOf(ctx), ctx.Input("X"), ctx.Output("Out")); }

void CopyBack(KernelContext& ctx) { CopyTensor(StreamOf(ctx), ctx.Input("Out@GRAD"), ctx.Output("X@GRAD")); }

void SelectInput(KernelContext& ctx) {
  const auto chosen = static_cast<size_t>(ReadElement(ctx.Input("Mask"), 0));
  CopyTensor(StreamOf(ctx), *ctx.Inputs("X")[chosen], ctx.Output("Out"));
}

void Read(const KernelContext& ctx, const Tensor& from, const StridedView& source, const Tensor& to) {
  CopyStrided(StreamOf(ctx), from, source, to, source.Packed());
}

template <Reordering kOrder>
void Reorder(KernelContext& ctx) {
  Read(ctx, ctx.Input("X"), kOrder(ctx, ctx.Input("X").shape()), ctx.Output("Out"));
}

template <Reordering kOrder>
void ReorderBack(KernelContext& ctx) {
  const StridedView view = kOrder(ctx, ctx.Output("X@GRAD").shape());
  CopyStrided(StreamOf(ctx), ctx.Input("Out@GRAD"), view.Packed(), ctx.Output("X@GRAD"), view);
}

template <SlicingReader kRead>
void Slice(KernelContext& ctx) {
  Read(ctx, ctx.Input("Input"), ViewOf(kRead(ctx), ctx.Input("Input").shape()), ctx.Output("Out"));
}

template <SlicingReader kRead>
void SliceGrad(KernelContext& ctx) {
  const Tensor& grad = ctx.Output("Input@GRAD");
  const StridedView view = ViewOf(kRead(ctx), grad.shape());
  Fill(StreamOf(ctx), grad, 0);
  CopyStrided(StreamOf(ctx), ctx.Input("Out@GRAD"), view.Packed(), grad, view);
}

void SetValue(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const Tensor& out = ctx.Output("Out");
  const AssignedPart part(ctx, out.shape());
  CopyTensor(stream, ctx.Input("Input"), out);
  if (const Tensor* value = ctx.OptionalInput("ValueTensor"))
    return CopyStrided(stream, *value, part.Broadcast(value->shape()), out, part.view);
  const Shape shape(ctx.Ints("shape"));
  const auto size = static_cast<int64_t>(SizeOf(out.dtype()));
  const std::span listed(ctx.cpu().Scratch<std::byte>(shape.Count() * size), shape.Count() * size);
  ReadAssignedValues(ctx).Store(out.dtype(), listed.data());
  CopyStrided(stream, stream.Upload<std::byte>(listed), part.Broadcast(shape), Elements<std::byte>(out),
              part.view, size);
}

void Tile(KernelContext& ctx) {
  Read(ctx, ctx.Input("X"), Tiled(ctx.Input("X").shape(), ctx.Output("Out").shape()), ctx.Output("Out"));
}

void Meshgrid(KernelContext& ctx) {
  const auto grids = ctx.Outputs("Out");
  for (int own = 0; own < std::ssize(grids); ++own) {
    if (grids[own] != nullptr)
      Read(ctx, *ctx.Inputs("X")[own], AlongOneAxis(grids[own]->shape(), own), *grids[own]);
  }
}

void Rotate(const KernelContext& ctx, const Tensor& from, const Tensor& to, int direction) {
  ForEachRotatedPart(ctx, to.shape(), direction, [&](const StridedView& source, const StridedView& target) {
    CopyStrided(StreamOf(ctx), from, source, to, target);
  });
}

void Roll(KernelContext& ctx) { Rotate(ctx, ctx.Input("X"), ctx.Output("Out"), 1); }

void RollGrad(KernelContext& ctx) { Rotate(ctx, ctx.Input("Out@GRAD"), ctx.Output("X@GRAD"), -1); }

StridedView EntryOf(const KernelContext& ctx, const Tensor& stacked, int64_t entry) {
  const AxisSplit split = SplitAt(stacked.shape(), ctx.Int("axis"));
  return StridedView(Shape{split.outer, split.length, split.inner}).Narrow(1, entry, 1);
}

void Stack(KernelContext& ctx) {
  for (int64_t i = 0; const Tensor* entry : ctx.Inputs("X")) {
    const StridedView view = EntryOf(ctx, ctx.Output("Y"), i++);
    CopyStrided(StreamOf(ctx), *entry, view.Packed(), ctx.Output("Y"), view);
  }
}

void Separate(const KernelContext& ctx, Name from, Name to) {
  for (int64_t i = 0; i < std::ssize(ctx.Outputs(to)); ++i) {
    if (const Tensor* entry = ctx.Outputs(to)[i])
      Read(ctx, ctx.Input(from), EntryOf(ctx, ctx.Input(from), i), *entry);
  }
}

void StackGrad(KernelContext& ctx) { Separate(ctx, "Y@GRAD", "X@GRAD"); }

void Unstack(KernelContext& ctx) { Separate(ctx, "X", "Y"); }

void Unbind(KernelContext& ctx) { Separate(ctx, "X", "Out"); }

SCULL_REGISTER_KERNEL(assign, Device::kCuda, Copy);
SCULL_REGISTER_KERNEL(channel_shuffle, Device::kCuda, Reorder<Shuffled>);
SCULL_REGISTER_KERNEL(channel_shuffle_grad, Device::kCuda, ReorderBack<Shuffled>);
SCULL_REGISTER_KERNEL(expand_as_v2, Device::kCuda, Tile);
SCULL_REGISTER_KERNEL(flatten2, Device::kCuda, Copy);
SCULL_REGISTER_KERNEL(flatten_contiguous_range, Device::kCuda, Copy);
SCULL_REGISTER_KERNEL(flip, Device::kCuda, Reorder<Flipped>);
SCULL_REGISTER_KERNEL(meshgrid, Device::kCuda, Meshgrid);
SCULL_REGISTER_KERNEL(pixel_shuffle, Device::kCuda, Reorder<Upscaled>);
SCULL_REGISTER_KERNEL(pixel_unshuffle, Device::kCuda, Reorder<Downscaled>);
SCULL_REGISTER_KERNEL(reshape2, Device::kCuda, Copy);
SCULL_REGISTER_KERNEL(reshape2_grad, Device::kCuda, CopyBack);
SCULL_REGISTER_KERNEL(reshape_grad, Device::kCuda, CopyBack);
SCULL_REGISTER_KERNEL(roll, Device::kCuda, Roll);
SCULL_REGISTER_KERNEL(roll_grad, Device::kCuda, RollGrad);
SCULL_REGISTER_KERNEL(select_input, Device::kCuda, SelectInput);
SCULL_REGISTER_KERNEL(set_value, Device::kCuda, SetValue);
SCULL_REGISTER_KERNEL(share_data, Device::kCuda, Copy);
SCULL_REGISTER_KERNEL(slice, Device::kCuda, Slice<Slicing::OfSlice>);
SCULL_REGISTER_KERNEL(slice_grad, Device::kCuda, SliceGrad<Slicing::OfSlice>);
SCULL_REGISTER_KERNEL(squeeze2, Device::kCuda, Copy);
SCULL_REGISTER_KERNEL(stack, Device::kCuda, Stack);
SCULL_REGISTER_KERNEL(stack_grad, Device::kCuda, StackGrad);
SCULL_REGISTER_KERNEL(strided_slice, Device::kCuda, Slice<Slicing::OfStridedSlice>);
SCULL_REGISTER_KERNEL(strided_slice_grad, Device::kCuda, SliceGrad<Slicing::OfStridedSlice>);
SCULL_REGISTER_KERNEL(tile, Device::kCuda, Tile);
SCULL_REGISTER_KERNEL(transpose2, Device::kCuda, Reorder<Transposed>);
SCULL_REGISTER_KERNEL(transpose2_grad, Device::kCuda, ReorderBack<Transposed>);
SCULL_REGISTER_KERNEL(transpose_grad, Device::kCuda, ReorderBack<Transposed>);
SCULL_REGISTER_KERNEL(unbind, Device::kCuda, Unbind);
SCULL_REGISTER_KERNEL(unsqueeze2, Device::kCuda, Copy);
SCULL_REGISTER_KERNEL(unstack, Device::kCuda, Unstack);

}  // namespace
}  // namespace scull::cuda
