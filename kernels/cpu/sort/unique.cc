#include <numeric>

#include "kernels/cpu/cast_tensor.h"
#include "kernels/cpu/sort/candidates.h"
#include "kernels/cpu/sort/sort_lanes.h"
#include "kernels/cpu/tensor/picking.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// The slices that are compared, each as a row of sort keys.
class Slices {
 public:
  template <typename T>
  Slices(KernelContext& ctx, const T* elements) : shape_(ctx.Input("X").shape()) {
    if (ctx.Ints("axis").empty() || shape_.rank() == 0) {
      shape_ = {shape_.Count()};
    } else {
      axis_ = shape_.ResolveAxis(ctx.Ints("axis")[0]);
    }
    split_ = SplitAt(shape_, axis_);
    keys_ = ctx.cpu().Scratch<int64_t>(split_.size());
    for (int64_t lane = 0; lane < split_.lanes() && count() > 0; ++lane) {
      const T* values = elements + split_.LaneStart(lane);
      for (int64_t slice = 0; slice < count(); ++slice)
        keys_[slice * split_.lanes() + lane] = ToDistinctKey(values[slice * split_.inner], slice);
    }
  }

  int64_t count() const { return split_.length; }
  bool AreEqual(int64_t a, int64_t b) const { return std::ranges::equal(KeysOf(a), KeysOf(b)); }

  std::span<int64_t> InOwnOrder(CpuContext& cpu) const {
    const std::span order = ScratchRows(cpu, count());
    std::iota(order.begin(), order.end(), 0);
    return order;
  }

  // Ties keep their order.
  std::span<int64_t> InAscendingOrder(CpuContext& cpu) const {
    const std::span order = InOwnOrder(cpu);
    if (split_.lanes() == 1 && count() > 0) {
      SortLanes(cpu, keys_, 1, count(), 1, false, cpu.Scratch<int64_t>(count()), order.data());
    } else {
      std::ranges::sort(order, [&](int64_t a, int64_t b) {
        const auto [left, right] = std::ranges::mismatch(KeysOf(a), KeysOf(b));
        return left == KeysOf(a).end() ? a < b : *left < *right;
      });
    }
    return order;
  }

  void Output(KernelContext& ctx, std::span<const int64_t> chosen) const {
    const Tensor& x = ctx.Input("X");
    Shape shape = shape_;
    shape[axis_] = std::ssize(chosen);
    if (Tensor* out = ctx.SizeOutput("Out", {x.dtype(), shape}))
      TakeRows(ctx.cpu(), x, {split_, chosen}, *out);
  }

 private:
  std::span<const int64_t> KeysOf(int64_t slice) const {
    return {keys_ + slice * split_.lanes(), static_cast<size_t>(split_.lanes())};
  }

  Shape shape_;
  int axis_ = 0;
  AxisSplit split_;
  int64_t* keys_;
};

// Of slices that are equal.
struct Groups {
  std::span<int64_t> of_slice;
  std::span<int64_t> first_slices;
};

// Each run of equal slices in this order is a group.
Groups GroupRuns(CpuContext& cpu, const Slices& slices, std::span<const int64_t> order) {
  const std::span of_slice = ScratchRows(cpu, slices.count());
  const std::span firsts = ScratchRows(cpu, slices.count());
  int64_t count = 0;
  for (const int64_t slice : order) {
    if (count == 0 || !slices.AreEqual(firsts[count - 1], slice)) firsts[count++] = slice;
    of_slice[slice] = count - 1;
  }
  return {of_slice, firsts.first(count)};
}

void NumberByAppearance(const Groups& groups) {
  int64_t count = 0;
  for (int64_t slice = 0; int64_t& group : groups.of_slice) {
    const int64_t first = groups.first_slices[group];
    group = first == slice++ ? count++ : groups.of_slice[first];
  }
  std::ranges::sort(groups.first_slices);
}

void OutputIntegers(KernelContext& ctx, Name slot, std::span<int64_t> values) {
  const Shape shape{std::ssize(values)};
  if (Tensor* out = ctx.SizeOutput(slot, {DTypeFromCode(ctx.Int("dtype")), shape}))
    CastTensor(ctx.cpu(), Tensor::Wrap({DType::kInt64, shape}, values.data()), *out);
}

void OutputGroups(KernelContext& ctx, const Slices& slices, const Groups& groups) {
  slices.Output(ctx, groups.first_slices);
  const std::span counts = ScratchRows(ctx.cpu(), std::ssize(groups.first_slices));
  std::ranges::fill(counts, 0);
  for (const int64_t group : groups.of_slice) ++counts[group];
  OutputIntegers(ctx, "Index", groups.of_slice);
  OutputIntegers(ctx, "Counts", counts);
}

template <typename T>
void Unique(KernelContext& ctx) {
  const Slices slices(ctx, ctx.Input("X").data<T>());
  const Groups groups = GroupRuns(ctx.cpu(), slices, slices.InAscendingOrder(ctx.cpu()));
  if (!ctx.Bool("is_sorted")) NumberByAppearance(groups);
  OutputGroups(ctx, slices, groups);
  OutputIntegers(ctx, "Indices", groups.first_slices);
}

template <typename T>
void UniqueConsecutive(KernelContext& ctx) {
  const Slices slices(ctx, ctx.Input("X").data<T>());
  OutputGroups(ctx, slices, GroupRuns(ctx.cpu(), slices, slices.InOwnOrder(ctx.cpu())));
}

SCULL_REGISTER_TYPED_KERNEL(unique, Device::kCpu, Unique, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(unique_consecutive, Device::kCpu, UniqueConsecutive, float, double, int32_t,
                            int64_t);

}  // namespace
}  // namespace scull::cpu
