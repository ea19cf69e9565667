#include "kernels/cuda/casting.h"
#include "kernels/cuda/scan.h"

namespace scull::cuda {
namespace {

// The gradient of a sum is the same sum in the other direction.
template <template <typename> class Step, bool kIsGradient = false>
struct Scan {
  template <typename T>
  static void Run(KernelContext& ctx) {
    const Tensor& from = ctx.Input(kIsGradient ? Name("Out@GRAD") : Name("X"));
    Accumulate<Step<T>>(
        StreamOf(ctx), Elements<T>(from),
        ctx.Bool("flatten") ? AxisSplit{1, from.size(), 1} : SplitAt(from.shape(), ctx.Int("axis")),
        ctx.Bool("reverse") != kIsGradient, ctx.Bool("exclusive"),
        Out<T>(ctx, kIsGradient ? Name("X@GRAD") : Name("Out")));
  }
};

using CumsumGrad = Scan<Adding, true>;

template <typename T>
void Cumprod(KernelContext& ctx) {
  Accumulate<Multiplying<T>>(StreamOf(ctx), In<T>(ctx, "X"), SplitAt(ctx.Input("X").shape(), ctx.Int("dim")),
                             ctx.Bool("reverse"), ctx.Bool("exclusive"), Out<T>(ctx, "Out"));
}

template <typename T>
struct Record {
  T value;
  int64_t holder;
};

// The later of two equal ones holds the record, and only a NaN takes it from a NaN.
template <typename T, bool kLargest>
struct KeepingRecords {
  static constexpr Record<T> kOfNothing{0, -1};
  __device__ static Record<T> Of(Record<T> a, Record<T> b) {
    const bool is_beaten = IsNan(b.value) || (kLargest ? b.value >= a.value : b.value <= a.value);
    return a.holder < 0 || is_beaten ? b : a;
  }
};

template <bool kLargest>
struct Records {
  template <typename T>
  static void Run(KernelContext& ctx) {
    Stream& stream = StreamOf(ctx);
    const AxisSplit split = SplitAt(ctx.Input("x").shape(), ctx.Int("axis"));
    const LaneIndex lanes(split);
    const T* x = In<T>(ctx, "x");
    auto* records = stream.Scratch<Record<T>>(split.size());
    Tabulate(stream, split.size(), records,
             [=] __device__(int64_t i) { return Record<T>{x[i], lanes.PositionOf(i)}; });
    Accumulate<KeepingRecords<T, kLargest>>(stream, records, split, /*is_reversed=*/false,
                                            /*is_exclusive=*/false, records);
    Tabulate(stream, split.size(), Out<T>(ctx, "out"),
             [=] __device__(int64_t i) { return records[i].value; });
    const Tensor* indices = ctx.OptionalOutput("indices");
    if (indices == nullptr) return;
    auto* holders = stream.Scratch<int64_t>(split.size());
    Tabulate(stream, split.size(), holders, [=] __device__(int64_t i) { return records[i].holder; });
    CastInto(stream, holders, *indices);
  }
};

SCULL_REGISTER_TYPED_KERNEL(cummax, Device::kCuda, Records<true>::Run, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(cummin, Device::kCuda, Records<false>::Run, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(cumprod, Device::kCuda, Cumprod, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(logcumsumexp, Device::kCuda, Scan<AddingExponentials>::Run, float, double);
SCULL_REGISTER_TYPED_KERNEL(cumsum, Device::kCuda, Scan<Adding>::Run, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(cumsum_grad, Device::kCuda, CumsumGrad::Run, float, double);

}  // namespace
}  // namespace scull::cuda
