#pragma once

#include <array>

#include "scull/cpu_context.h"
#include "scull/tensor.h"

namespace scull::cpu {

// Some of a tensor's elements, in some order. Strides count elements, and may be 0 or negative.
class StridedView {
 public:
  static constexpr int kMaxRank = 2 * Shape::kMaxRank;  // Room to cut each axis in two.

  struct Axis {
    int64_t size;
    int64_t stride;
  };

  StridedView() = default;  // The first element alone.
  // All elements, in their order.
  explicit StridedView(const Shape& shape) : rank_(shape.rank()) {
    int64_t stride = 1;
    for (int axis = rank_ - 1; axis >= 0; stride *= shape[axis--]) axes_[axis] = {shape[axis], stride};
  }

  int rank() const { return rank_; }
  int64_t offset() const { return offset_; }
  const Axis& operator[](int axis) const { return axes_[axis]; }

  StridedView& Append(Axis axis) {
    axes_[rank_++] = axis;
    return *this;
  }
  StridedView& Narrow(int axis, int64_t start, int64_t count, int64_t step = 1) {
    offset_ += start * axes_[axis].stride;
    axes_[axis] = {count, axes_[axis].stride * step};
    return *this;
  }
  // Negative entries count from the end.
  StridedView Permuted(const Shape& order) const;
  // The same sizes over a tensor that holds just these elements, in this order.
  StridedView Packed() const;

 private:
  std::array<Axis, kMaxRank> axes_{};
  int rank_ = 0;
  int64_t offset_ = 0;
};

// The tensors have one dtype and do not overlap. The views have the same sizes, apart from those of 1.
void CopyStrided(CpuContext& cpu, const Tensor& from, const StridedView& source, Tensor& to,
                 const StridedView& target);

// These fill `to` with the elements of a view.
inline void CopyFromView(CpuContext& cpu, const Tensor& from, const StridedView& source, Tensor& to) {
  CopyStrided(cpu, from, source, to, source.Packed());
}
void ReferenceCopyFromView(const Tensor& from, const StridedView& source, Tensor& to);

// The reverse, which is also the gradient: what lies outside the view becomes zero.
void CopyToView(CpuContext& cpu, const Tensor& from, Tensor& to, const StridedView& target);

// A tensor whose elements lie in scratch memory.
inline Tensor ScratchTensor(CpuContext& cpu, DType dtype, const Shape& shape) {
  const Shape bytes{shape.Count(), static_cast<int64_t>(SizeOf(dtype))};
  return Tensor::Wrap({dtype, shape}, cpu.Scratch<std::byte>(bytes.Count()));
}

}  // namespace scull::cpu
