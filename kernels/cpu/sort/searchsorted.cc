#include <cmath>

#include "kernels/cpu/cast_tensor.h"
#include "kernels/cpu/grain.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void SearchAs(KernelContext& ctx) {
  const Tensor sorted = CastTo<T>(ctx.cpu(), ctx.Input("SortedSequence"));
  const Tensor values = CastTo<T>(ctx.cpu(), ctx.Input("Values"));
  const int64_t length = sorted.shape().back();
  const int64_t per_row = sorted.rank() == 1 ? values.size() : values.shape().back();
  const bool right = ctx.Bool("right");
  int64_t* places = ctx.cpu().Scratch<int64_t>(values.size());
  constexpr int64_t kBytesPerSearch = 64;
  ctx.cpu().ParallelFor(values.size(), GrainForBytes(kBytesPerSearch), [&](const Part& part) {
    for (int64_t i = part.begin; i < part.end; ++i) {
      const T* row = sorted.data<T>() + i / per_row * length;
      const T value = values.data<T>()[i];
      const auto precedes = [&](T each) { return right ? each <= value : each < value; };
      places[i] = std::isnan(value) ? length : std::partition_point(row, row + length, precedes) - row;
    }
  });
  CastTensor(ctx.cpu(), Tensor::Wrap({DType::kInt64, values.shape()}, places), ctx.Output("Out"));
}

// In a dtype that holds both inputs.
void Searchsorted(KernelContext& ctx) {
  const DType sorted = ctx.Input("SortedSequence").dtype();
  const DType values = ctx.Input("Values").dtype();
  if (sorted == DType::kFloat32 && values == sorted) return SearchAs<float>(ctx);
  IsFloat(sorted) || IsFloat(values) ? SearchAs<double>(ctx) : SearchAs<int64_t>(ctx);
}

SCULL_REGISTER_KERNEL(searchsorted, Device::kCpu, Searchsorted);

}  // namespace
}  // namespace scull::cpu
