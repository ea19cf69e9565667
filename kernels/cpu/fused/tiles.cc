#include "kernels/cpu/fused/tiles.h"

#include "kernels/cpu/product/finish.h"
#include "kernels/cpu/simd/activate.h"

namespace scull::cpu {

void OutputTile::ApplyCostlyActivation() const {
  for (int64_t y = 0; y < rows && !epilogue.activation.is_cheap(); ++y) {
    float* row = first + y * row_stride;
    Activate(epilogue.activation, {row, columns, channels, pixel_stride}, row);
  }
}

void Tiles::Locate(const Corner& corner, const float* input, const float* zeros, const float** pixels) const {
  const internal::Images& images = conv_.input;
  for (int64_t row = 0; row < side_; ++row) {
    const int64_t y = conv_.down.InputOf(corner.y, row);
    for (int64_t column = 0; column < side_; ++column) {
      const int64_t x = conv_.across.InputOf(corner.x, column);
      const bool is_inside = y >= 0 && y < images.height && x >= 0 && x < images.width;
      *pixels++ = is_inside
                      ? input + ((corner.image * images.height + y) * images.width + x) * images.channels
                      : zeros;
    }
  }
}

OutputTile Tiles::OutputAt(const Corner& corner, const Panels<float>::Panel& panel, float* out,
                           const Epilogue<float>& epilogue) const {
  const internal::Images& images = conv_.output;
  const int64_t offset = OffsetOf(corner) + panel.first_column;
  return {.first = out + offset,
          .pixel_stride = across_.step * images.channels,
          .row_stride = down_.step * images.width * images.channels,
          .rows = RowsAt(corner),
          .columns = ColumnsAt(corner),
          .channels = panel.columns,
          .epilogue = epilogue.At(panel.first_column, offset)};
}

void Tiles::ComputeDirectly(CpuContext& cpu, std::span<const Corner> corners, const float* input,
                            const float* zeros, const Panels<float>& weights, float* out,
                            const Epilogue<float>& epilogue) const {
  const CpuContext::ScratchScope scope(cpu);
  auto* places = cpu.Scratch<PixelPlace>(std::ssize(corners) * down_.whole * across_.whole);
  size_t count = 0;
  for (const Corner& corner : corners) {
    for (int64_t y = 0; y < RowsAt(corner); ++y) {
      for (int64_t x = 0; x < ColumnsAt(corner); ++x)
        places[count++] = {corner.image, corner.y + y * down_.step, corner.x + x * across_.step};
    }
  }
  const ChosenPatches patches(conv_, {places, count}, input, zeros);
  const int64_t width = weights.columns();
  auto* sums = cpu.Scratch<float>(patches.rows() * width);
  Multiply(cpu, patches, weights,
           Destination<float>{.first = sums, .stride = width, .flushes_denormals = true});
  for (int64_t i = 0; i < patches.rows(); ++i) {
    const int64_t offset = OffsetOf(places[i]);
    Finish({sums + i * width, 1, width, width}, epilogue.At(0, offset), out + offset);
  }
}

}  // namespace scull::cpu
