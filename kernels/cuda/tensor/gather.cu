// The ops whose results are picked from their input, element by element or row by row.
#include "kernels/axis_split.h"
#include "kernels/cuda/units.h"
#include "operators/tensor/padding.h"

namespace scull::cuda {
namespace {

// Row i of `out` becomes the row of `x` that pick(i) names, or `filler` throughout if that is negative.
template <typename Unit, typename Pick>
void TakeUnits(Stream& stream, const Tensor& x, int64_t row_bytes, const Pick& pick, uint64_t filler,
               const Tensor& out) {
  const Divisor width(row_bytes / static_cast<int64_t>(sizeof(Unit)));
  const auto* from = reinterpret_cast<const Unit*>(Elements<std::byte>(x));
  Tabulate(stream, out.byte_size() / sizeof(Unit), reinterpret_cast<Unit*>(Elements<std::byte>(out)),
           [=] __device__(int64_t i) {
             const int64_t row = pick(i / width);
             return row < 0 ? UnitOf<Unit>(filler) : from[row * width.value() + i % width];
           });
}

template <typename Pick>
void TakeRows(const KernelContext& ctx, const Tensor& x, int64_t width, const Pick& pick, const Tensor& out,
              uint64_t filler = 0) {
  const int64_t row_bytes = width * static_cast<int64_t>(SizeOf(x.dtype()));
  WithWidestUnit(row_bytes | AddressOf(x.bytes()) | AddressOf(out.bytes()), [&]<typename Unit>(Unit) {
    TakeUnits<Unit>(StreamOf(ctx), x, row_bytes, pick, filler, out);
  });
}

class Indices {
 public:
  explicit Indices(const KernelContext& ctx)
      : indices_(ctx.Input("Index")),
        fault_(StreamOf(ctx).ExpectFault("element {} of the indices is {}, but its axis has size {}")) {}

  // Negative ones count from the end. It is -1 after a fault.
  __device__ int64_t Resolve(int64_t element, int64_t size) const {
    const int64_t index = indices_[element];
    if (index >= -size && index < size) return index < 0 ? index + size : index;
    fault_.Report(element, index, size);
    return -1;
  }

 private:
  Integers indices_;
  FaultSite fault_;
};

// A shape, for a kernel.
struct Sizes {
  explicit Sizes(const Shape& shape) : rank(shape.rank()) {
    for (int axis = 0; axis < rank; ++axis) of[axis] = shape[axis], by[axis] = Divisor(shape[axis]);
  }

  // The element of `x` at the coordinates move(axis, coordinate) of one of this shape, or -1 if one is
  // negative.
  template <typename Move>
  __device__ int64_t Map(int64_t element, const Sizes& x, const Move& move) const {
    int64_t source = 0;
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; stride *= x.of[axis--]) {
      const int64_t coordinate = move(axis, element % by[axis]);
      if (coordinate < 0) return -1;
      source += coordinate * stride;
      element = element / by[axis];
    }
    return source;
  }

  int rank;
  int64_t of[Shape::kMaxRank]{};
  Divisor by[Shape::kMaxRank]{};
};

void TakeSlices(const KernelContext& ctx, int64_t axis) {
  const AxisSplit whole = SplitAt(ctx.Input("X").shape(), axis);
  const Indices indices(ctx);
  const Divisor count(ctx.Input("Index").size());
  const auto pick = [=] __device__(int64_t row) {
    const int64_t index = indices.Resolve(row % count, whole.length);
    return index < 0 ? index : row / count * whole.length + index;
  };
  TakeRows(ctx, ctx.Input("X"), whole.inner, pick, ctx.Output("Out"));
}

void Gather(KernelContext& ctx) { TakeSlices(ctx, ctx.Int("axis")); }

void IndexSelect(KernelContext& ctx) { TakeSlices(ctx, ctx.Int("dim")); }

void GatherNd(KernelContext& ctx) {
  const Shape& shape = ctx.Input("X").shape();
  const Sizes x(shape.Slice(0, static_cast<int>(ctx.Input("Index").shape().back())));
  const Indices indices(ctx);
  const auto pick = [=] __device__(int64_t row) {
    int64_t source = 0;
    for (int axis = 0; axis < x.rank && source >= 0; ++axis) {
      const int64_t index = indices.Resolve(row * x.rank + axis, x.of[axis]);
      source = index < 0 ? index : source * x.of[axis] + index;
    }
    return source;
  };
  TakeRows(ctx, ctx.Input("X"), shape.Count(x.rank, shape.rank()), pick, ctx.Output("Out"));
}

void TakeElements(const KernelContext& ctx, const Tensor& from, int along, const Tensor& to) {
  const Sizes x(from.shape());
  const Sizes out(to.shape());
  const Indices indices(ctx);
  const auto pick = [=] __device__(int64_t i) {
    return out.Map(i, x, [&](int axis, int64_t place) {
      return axis == along ? indices.Resolve(i, x.of[axis]) : place;
    });
  };
  TakeRows(ctx, from, 1, pick, to);
}

void TakeAlongAxis(KernelContext& ctx) {
  TakeElements(ctx, ctx.Input("Input"), ctx.Input("Input").shape().ResolveAxis(ctx.Int("Axis")),
               ctx.Output("Result"));
}

void IndexSample(KernelContext& ctx) { TakeElements(ctx, ctx.Input("X"), 1, ctx.Output("Out")); }

void PadWith(const KernelContext& ctx, const Padding& padding, Name value) {
  const Sizes x(ctx.Input("X").shape());
  const Sizes out(ctx.Output("Out").shape());
  const Sizes before(padding.before);
  const PadMode mode = padding.mode;
  const auto pick = [=] __device__(int64_t i) {
    return out.Map(i, x, [&](int axis, int64_t place) {
      const int64_t index = place - before.of[axis];
      return mode != PadMode::kConstant ? FoldIntoAxis(index, x.of[axis], mode)
             : index < x.of[axis]       ? index
                                        : -1;
    });
  };
  TakeRows(ctx, ctx.Input("X"), 1, pick, ctx.Output("Out"),
           mode == PadMode::kConstant ? PatternOfNumber(ctx.Float(value), ctx.Input("X").dtype()) : 0);
}

template <typename T>
void Pad(KernelContext& ctx) {
  PadWith(ctx, ReadPadding(ctx, ctx.Input("X").rank()), "pad_value");
}

template <typename T>
void Pad2d(KernelContext& ctx) {
  PadWith(ctx, ReadImagePadding(ctx, 4), "pad_value");
}

template <typename T>
void Pad3d(KernelContext& ctx) {
  PadWith(ctx, ReadImagePadding(ctx, 5), "value");
}

void Triangle(KernelContext& ctx) {
  const Shape& shape = ctx.Input("X").shape();
  const Divisor rows(shape[shape.rank() - 2]);
  const Divisor columns(shape.back());
  const int64_t diagonal = ctx.Int("diagonal");
  const bool is_lower = ctx.Bool("lower");
  const auto pick = [=] __device__(int64_t i) {
    const int64_t above = i % columns - i / columns % rows;
    return (is_lower ? above <= diagonal : above >= diagonal) ? i : -1;
  };
  TakeRows(ctx, ctx.Input("X"), 1, pick, ctx.Output("Out"));
}

SCULL_REGISTER_KERNEL(gather, Device::kCuda, Gather);
SCULL_REGISTER_KERNEL(gather_nd, Device::kCuda, GatherNd);
SCULL_REGISTER_KERNEL(index_sample, Device::kCuda, IndexSample);
SCULL_REGISTER_KERNEL(index_select, Device::kCuda, IndexSelect);
SCULL_REGISTER_KERNEL(take_along_axis, Device::kCuda, TakeAlongAxis);
SCULL_REGISTER_KERNEL(tril_triu, Device::kCuda, Triangle);
SCULL_REGISTER_TYPED_KERNEL(pad, Device::kCuda, Pad, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(pad2d, Device::kCuda, Pad2d, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(pad3d, Device::kCuda, Pad3d, float, double, int32_t, int64_t);

}  // namespace
}  // namespace scull::cuda
