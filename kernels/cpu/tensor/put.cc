#include "kernels/cpu/strided_copy.h"
#include "kernels/cpu/tensor/picking.h"
#include "operators/broadcasting.h"
#include "operators/tensor/slicing.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// The tensor itself if it has as many elements as `shape`, or else a copy that is broadcast to that.
Tensor BroadcastTo(CpuContext& cpu, const Tensor& tensor, const Shape& shape) {
  const StridedView own(AlignValue(tensor.shape(), shape.rank()));
  StridedView repeated;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    SCULL_CHECK(own[axis].size == 1 || own[axis].size == shape[axis],
                "a value of shape {} does not broadcast to the indexed part, of shape {}", tensor.shape(),
                shape);
    repeated.Append({shape[axis], own[axis].size == 1 ? 0 : own[axis].stride});
  }
  if (tensor.size() == shape.Count()) return tensor;
  Tensor copy = ScratchTensor(cpu, tensor.dtype(), shape);
  CopyFromView(cpu, tensor, repeated, copy);
  return copy;
}

// The places that an index or a mask names among the `size` of its axes, in int64.
Tensor ListPlaces(CpuContext& cpu, const Tensor& index, int64_t size) {
  const std::span places = ScratchRows(cpu, index.size());
  if (index.dtype() != DType::kBool) {
    const Integers indices(index);
    for (int64_t i = 0; i < index.size(); ++i) places[i] = ResolveIndex(indices, i, size);
    return Tensor::Wrap({DType::kInt64, index.shape()}, places.data());
  }
  int64_t count = 0;
  for (int64_t i = 0; i < size; ++i) {
    places[count] = i;
    count += index.bytes()[i] != std::byte{0} ? 1 : 0;
  }
  return Tensor::Wrap({DType::kInt64, {count}}, places.data());
}

void IndexPut(KernelContext& ctx) {
  CpuContext& cpu = ctx.cpu();
  Tensor& out = ctx.Output("out");
  const Shape& x = out.shape();
  int64_t only_row = 0;
  Tensor rows = Tensor::Wrap({DType::kInt64}, &only_row);
  int depth = 0;
  for (const Tensor* index : ctx.Inputs("indices")) {
    const int first = std::exchange(depth, depth + (index->dtype() == DType::kBool ? index->rank() : 1));
    const int64_t size = x.Count(first, depth);
    const Tensor own = ListPlaces(cpu, *index, size);
    const auto [earlier, later] = AlignOperands(rows.shape(), own.shape(), -1);
    const Shape shape = Broadcast(earlier, later);
    const Tensor majors = BroadcastTo(cpu, rows, shape);
    const Tensor minors = BroadcastTo(cpu, own, shape);
    rows = ScratchTensor(cpu, DType::kInt64, shape);
    std::transform(majors.data<int64_t>(), majors.data<int64_t>() + rows.size(), minors.data<int64_t>(),
                   rows.data<int64_t>(), [=](int64_t major, int64_t minor) { return major * size + minor; });
  }
  const Tensor value = StartFrom(cpu, ctx.Input("x"), ctx.Input("value"), out);
  if (rows.size() == 0) return;  // Paddle then takes any value.
  const PickedRows picks{{1, x.Count(0, depth), x.Count(depth, x.rank())},
                         {rows.data<int64_t>(), static_cast<size_t>(rows.size())}};
  PutRows(cpu, BroadcastTo(cpu, value, Shape(rows.shape()).Append(x.Slice(depth, x.rank()))), picks, out,
          ctx.Bool("accumulate") ? Combination::kSum : Combination::kLast);
}

// The part of `tensor` that starts at its first element and has this shape.
Tensor Cropped(CpuContext& cpu, const Tensor& tensor, const Shape& shape) {
  if (tensor.shape() == shape) return tensor;
  StridedView corner(tensor.shape());
  for (int axis = 0; axis < shape.rank(); ++axis) corner.Narrow(axis, 0, shape[axis]);
  Tensor copy = ScratchTensor(cpu, tensor.dtype(), shape);
  CopyFromView(cpu, tensor, corner, copy);
  return copy;
}

void PutAlongAxis(KernelContext& ctx) {
  const Tensor& index = ctx.Input("Index");
  Tensor& out = ctx.Output("Result");
  const PickedRows picks =
      PickElements(ctx.cpu(), index, out.shape(), out.shape().ResolveAxis(ctx.Int("Axis")));
  const Tensor value = StartFrom(ctx.cpu(), ctx.Input("Input"), ctx.Input("Value"), out);
  PutRows(ctx.cpu(), Cropped(ctx.cpu(), value, index.shape()), picks, out, ReadPutCombination(ctx),
          ctx.Bool("Include_self"));
}

void IndexAdd(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  const PickedRows picks = PickSlices(ctx.cpu(), ctx.Input("Index"), SplitAt(out.shape(), ctx.Int("axis")));
  PutRows(ctx.cpu(), StartFrom(ctx.cpu(), ctx.Input("X"), ctx.Input("AddValue"), out), picks, out,
          Combination::kSum);
}

SCULL_REGISTER_KERNEL(index_put, Device::kCpu, IndexPut).MayOverwrite("x");
SCULL_REGISTER_KERNEL(put_along_axis, Device::kCpu, PutAlongAxis).MayOverwrite("Input");
SCULL_REGISTER_KERNEL(index_add, Device::kCpu, IndexAdd).MayOverwrite("X");

}  // namespace
}  // namespace scull::cpu
