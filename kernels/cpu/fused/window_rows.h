#pragma once

#include "kernels/cpu/product/product.h"
#include "operators/image/image_shapes.h"

namespace scull::cpu {

// The patches of a convolution without dilation, for channels-last images with so few channels that a pixel
// would be too short a piece. A piece is a whole row of a window.
// Those that reach into the padding are copies.
class WindowRows final : public GatheredMatrix<float> {
 public:
  WindowRows(CpuContext& cpu, const internal::ConvShape& conv, const float* pixels);

  void Locate(int64_t first, int64_t count, const float** pieces) const override;

 private:
  int64_t CountEdges() const { return conv_.across.outputs - (inner_end_ - inner_begin_); }
  void LocateInLine(int64_t line, int64_t begin, int64_t end, const float** pieces) const;

  const internal::ConvShape& conv_;
  const float* pixels_;
  int64_t inner_begin_ = 0;  // The output columns whose windows lie inside the image.
  int64_t inner_end_;
  float* edges_;  // For each input line, the pieces of the other columns.
  float* zeros_;
};

}  // namespace scull::cpu
