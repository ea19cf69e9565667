#pragma once

#include "kernels/cpu/grain.h"
#include "kernels/cpu/simd/matrices.h"
#include "operators/image/image_shapes.h"

namespace scull::cpu {

// One group's channels of a batch of images. The products want them as a dense matrix, a pixel in each row.
template <typename T>
class GroupOfChannels {
 public:
  GroupOfChannels(CpuContext& cpu, const internal::Images& images, int64_t groups, int64_t group)
      : cpu_(cpu), images_(images), width_(images.channels / groups), first_(group * width_) {}

  MatrixView<T> Read(const T* tensor) const {
    if (IsMatrix()) return {tensor, rows(), width_};
    T* matrix = cpu_.Scratch<T>(rows() * width_);
    ForEachRun([&](int64_t at, int64_t row, int64_t count) {
      Matrices<T>::Get().copy({tensor + at, count, width_, images_.pixel_stride(), ChannelStride()},
                              matrix + row * width_, width_);
    });
    return {matrix, rows(), width_};
  }

  // Stores the matrix that compute(matrix) writes.
  template <typename Compute>
  void Write(T* tensor, const Compute& compute) const {
    if (IsMatrix()) return compute(tensor);
    T* matrix = cpu_.Scratch<T>(rows() * width_);
    compute(matrix);
    ForEachRun([&](int64_t at, int64_t row, int64_t count) {
      const MatrixView<T> run{matrix + row * width_, count, width_};
      if (images_.channels_last) return Matrices<T>::Get().copy(run, tensor + at, images_.channels);
      Matrices<T>::Get().copy(run.Transposed(), tensor + at, images_.pixels());
    });
  }

 private:
  int64_t rows() const { return images_.count * images_.pixels(); }
  int64_t ChannelStride() const { return images_.channels_last ? 1 : images_.pixels(); }
  bool IsMatrix() const { return ChannelStride() == 1 && width_ == images_.channels; }

  // Calls visit(offset in the tensor, first row, rows) for runs of pixels that lie in one image.
  template <typename Visitor>
  void ForEachRun(const Visitor& visit) const {
    cpu_.ParallelFor(rows(), GrainForBytes(width_ * sizeof(T)), [&](const Part& part) {
      for (int64_t row = part.begin; row < part.end;) {
        const int64_t pixel = row % images_.pixels();
        const int64_t count = std::min(part.end - row, images_.pixels() - pixel);
        visit(images_.PlaneStart(row / images_.pixels(), first_) + pixel * images_.pixel_stride(), row,
              count);
        row += count;
      }
    });
  }

  CpuContext& cpu_;
  internal::Images images_;
  int64_t width_;
  int64_t first_;
};

}  // namespace scull::cpu
