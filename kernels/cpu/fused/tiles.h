#pragma once

#include <span>

#include "kernels/cpu/fused/chosen_patches.h"
#include "kernels/cpu/grain.h"

// What the fast convolutions share. Each takes a tile of the input to points where the convolution is a
// product, and gets a tile of the output back from there. Images are channels-last, and strides are 1.
namespace scull::cpu {

// Rows of channels for each point. They may be read and written in whole vectors.
struct Planes {
  float* first;
  int64_t plane_stride;

  Planes At(int64_t offset) const { return {first + offset, plane_stride}; }
  float* operator[](int64_t plane) const { return first + plane * plane_stride; }
};

inline constexpr int64_t kFloatsInLine = 16;

// An odd number of cache lines apart, so that the planes do not compete for the same sets.
inline Planes TakePlanes(CpuContext& cpu, int64_t count, int64_t size) {
  const int64_t stride = (DivideRoundingUp(size, kFloatsInLine) | 1) * kFloatsInLine;
  return {cpu.Scratch<float>(count * stride), stride};
}

struct OutputTile {
  float* first;
  int64_t pixel_stride;
  int64_t row_stride;
  int64_t rows;  // Fewer than a whole tile's at the image's edges.
  int64_t columns;
  int64_t channels;
  Epilogue<float> epilogue;  // A transform applies only a cheap activation.

  void ApplyCostlyActivation() const;
};

// With a dilation, a tile's pixels lie that far apart, and so many tiles are interleaved.
class Tiles {
 public:
  using Corner = PixelPlace;  // A tile's first output.

  // A tile has `side` inputs along each axis.
  Tiles(const internal::ConvShape& conv, int64_t side)
      : conv_(conv), down_(conv.down, side), across_(conv.across, side), side_(side) {}

  int64_t count() const { return conv_.output.count * down_.count * across_.count; }
  Corner CornerOf(int64_t tile) const {
    const int64_t line = tile / across_.count;
    return {line / down_.count, down_.StartOf(line % down_.count), across_.StartOf(tile % across_.count)};
  }
  int64_t RowsAt(const Corner& corner) const { return down_.OutputsFrom(corner.y); }
  int64_t ColumnsAt(const Corner& corner) const { return across_.OutputsFrom(corner.x); }

  // Sets a pointer for each of the tile's inputs, row by row. `zeros` is a pixel of padding.
  void Locate(const Corner& corner, const float* input, const float* zeros, const float** pixels) const;
  OutputTile OutputAt(const Corner& corner, const Panels<float>::Panel& panel, float* out,
                      const Epilogue<float>& epilogue) const;
  // By the plain product.
  void ComputeDirectly(CpuContext& cpu, std::span<const Corner> corners, const float* input,
                       const float* zeros, const Panels<float>& weights, float* out,
                       const Epilogue<float>& epilogue) const;

 private:
  struct Axis {
    Axis(const internal::Slide& slide, int64_t side)
        : outputs(slide.outputs),
          step(slide.dilation),
          whole(side + 1 - slide.taps),
          count(outputs / (whole * step) * step + std::min(outputs % (whole * step), step)) {}

    int64_t StartOf(int64_t tile) const { return tile / step * whole * step + tile % step; }
    int64_t OutputsFrom(int64_t start) const {
      return std::min(whole, DivideRoundingUp(outputs - start, step));
    }

    int64_t outputs;
    int64_t step;
    int64_t whole;  // The outputs of a whole tile.
    int64_t count;
  };

  int64_t OffsetOf(const PixelPlace& place) const {
    const internal::Images& images = conv_.output;
    return ((place.image * images.height + place.y) * images.width + place.x) * images.channels;
  }

  const internal::ConvShape& conv_;
  Axis down_;
  Axis across_;
  int64_t side_;
};

}  // namespace scull::cpu
