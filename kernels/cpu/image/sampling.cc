#include <cmath>
#include <numeric>

#include "kernels/cpu/detection/image_offsets.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/optional_data.h"
#include "kernels/cpu/scratch_memory.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// One pixel's share in a result.
struct Tap {
  int64_t pixel;
  double weight;
};

using Taps = std::pmr::vector<Tap>;

// Each pair of a tap along the outer axes and one along the next, which has `size` pixels.
void Combine(const Taps& outer, const Taps& inner, int64_t size, Taps& pairs) {
  pairs.clear();
  pairs.reserve(outer.size() * inner.size());
  for (const Tap& a : outer) {
    for (const Tap& b : inner) pairs.push_back({a.pixel * size + b.pixel, a.weight * b.weight});
  }
}

// Calls visit(cpu, box, the planes of its image, its first offset in Out) for each of ROIs.
template <typename T, typename Visitor>
void ForEachRegion(const KernelContext& ctx, const Visitor& visit) {
  const Tensor& x = ctx.Input("X");
  const std::span<const int64_t> offsets = ImageOffsets(ctx, "ROIs", ctx.OptionalInput("RoisNum"));
  SCULL_CHECK(std::ssize(offsets) - 1 == x.shape()[0], "ROIs are for {} images, but X has {}",
              offsets.size() - 1, x.shape()[0]);
  const int64_t outputs = ctx.Output("Out").shape().Count(1, 4);
  ctx.cpu().ParallelFor(offsets.back(), GrainForMultiplies(64 * outputs), [&](const Part& part) {
    for (int64_t region = part.begin; region < part.end; ++region) {
      const CpuContext::ScratchScope scope(part.cpu);
      const int64_t image = std::ranges::upper_bound(offsets, region) - offsets.begin() - 1;
      visit(part.cpu, ctx.Input("ROIs").data<T>() + 4 * region, x.data<T>() + image * x.shape().Count(1, 4),
            region * outputs);
    }
  });
}

// For each bin along one side of a region, the average of its samples. No pixel has two taps.
template <typename T>
std::pmr::vector<Taps> ListBinTaps(const KernelContext& ctx, T low, T high, int64_t bins, int64_t pixels,
                                   ScratchMemory& memory) {
  constexpr T kMostSamples = 1 << 20;
  const auto scale = static_cast<T>(ctx.Float("spatial_scale"));
  const T shift = ctx.Bool("aligned") ? 0.5 : 0;
  const T start = low * scale - shift;
  const T side = ctx.Bool("aligned") ? high * scale - shift - start : std::max(high * scale - start, T{1});
  const T bin_side = side / static_cast<T>(bins);
  const T samples =
      ctx.Int("sampling_ratio") > 0 ? static_cast<T>(ctx.Int("sampling_ratio")) : std::ceil(bin_side);
  SCULL_CHECK(std::isfinite(side) && samples <= kMostSamples, "a region from {} to {} is too large to sample",
              low, high);
  std::pmr::vector<Taps> all(bins, &memory);
  for (int64_t bin = 0; bin < bins; ++bin) {
    Taps& taps = all[bin];
    const auto add = [&](int64_t pixel, double weight) {
      auto known =
          std::find_if(taps.rbegin(), taps.rend(), [=](const Tap& tap) { return tap.pixel == pixel; });
      if (known == taps.rend()) return taps.push_back({pixel, weight / samples});
      known->weight += weight / samples;
    };
    for (int sample = 0; static_cast<T>(sample) < samples; ++sample) {
      const T place = start + bin_side * (static_cast<T>(bin) + (static_cast<T>(sample) + T{0.5}) / samples);
      if (place < -1 || place > static_cast<T>(pixels)) continue;
      const double inside = std::clamp<double>(place, 0, static_cast<double>(pixels - 1));
      const double fraction = inside - std::floor(inside);
      add(static_cast<int64_t>(inside), 1 - fraction);
      if (fraction > 0) add(static_cast<int64_t>(inside) + 1, fraction);
    }
  }
  return all;
}

// Computes all bins of a few channels: few enough that a region's pixels stay in the cache from bin to bin.
template <int kChannels, typename T>
void SampleBins(const T* planes, int64_t pixels, std::span<const Taps> bins, T* out) {
  for (const Taps& taps : bins) {
    std::array<double, kChannels> sums{};
    for (const Tap& tap : taps) {
      for (int i = 0; i < kChannels; ++i) sums[i] += planes[i * pixels + tap.pixel] * tap.weight;
    }
    for (int i = 0; i < kChannels; ++i) out[i * bins.size()] = static_cast<T>(sums[i]);
    ++out;
  }
}

template <typename T>
void RoiAlign(KernelContext& ctx) {
  constexpr int kAtOnce = 4;
  const Tensor& x = ctx.Input("X");
  const Shape& shape = ctx.Output("Out").shape();
  const int64_t channels = shape[1];
  const int64_t bins = shape.Count(2, 4);
  const int64_t pixels = x.shape().Count(2, 4);
  ForEachRegion<T>(ctx, [&](CpuContext& cpu, const T* box, const T* planes, int64_t first_output) {
    ScratchMemory memory(cpu);
    const auto down = ListBinTaps(ctx, box[1], box[3], shape[2], x.shape()[2], memory);
    const auto across = ListBinTaps(ctx, box[0], box[2], shape[3], x.shape()[3], memory);
    std::pmr::vector<Taps> taps(bins, &memory);
    for (int64_t bin = 0; bin < bins; ++bin)
      Combine(down[bin / shape[3]], across[bin % shape[3]], x.shape()[3], taps[bin]);
    T* out = ctx.Output("Out").data<T>() + first_output;
    int64_t channel = 0;
    for (; channel + kAtOnce <= channels; channel += kAtOnce)
      SampleBins<kAtOnce>(planes + channel * pixels, pixels, taps, out + channel * bins);
    for (; channel < channels; ++channel)
      SampleBins<1>(planes + channel * pixels, pixels, taps, out + channel * bins);
  });
}

// The whole pixels [begin, end) of a bin along one side.
struct Bin {
  int64_t begin;
  int64_t end;
};

// edge(i) is where bin i starts, counted from the pixel `origin`.
template <typename Edge>
std::span<const Bin> ListBins(CpuContext& cpu, int64_t count, int64_t pixels, double origin,
                              const Edge& edge) {
  const auto inside = [=](double place) {
    SCULL_CHECK(std::isfinite(origin + place), "ROIs holds a region that is not finite");
    return static_cast<int64_t>(std::clamp<double>(origin + place, 0, static_cast<double>(pixels)));
  };
  Bin* bins = cpu.Scratch<Bin>(count);
  for (int64_t i = 0; i < count; ++i) bins[i] = {inside(std::floor(edge(i))), inside(std::ceil(edge(i + 1)))};
  return {bins, bins + count};
}

template <typename T>
void RoiPool(KernelContext& ctx) {
  const Shape& images = ctx.Input("X").shape();
  const Shape& shape = ctx.Output("Out").shape();
  const auto scale = static_cast<T>(ctx.Float("spatial_scale"));
  T* out = ctx.Output("Out").data<T>();
  int64_t* positions = DataOrNull<int64_t>(ctx.OptionalOutput("Argmax"));
  ForEachRegion<T>(ctx, [&](CpuContext& cpu, const T* box, const T* plane, int64_t at) {
    const auto cut = [&](int axis) {
      const T start = std::round(box[3 - axis] * scale);
      const T side = std::max(std::round(box[5 - axis] * scale) - start + 1, T{1});
      const float step = static_cast<float>(side) / static_cast<float>(shape[axis]);  // Paddle's rounding.
      return ListBins(cpu, shape[axis], images[axis], start,
                      [=](int64_t i) { return static_cast<float>(i) * step; });
    };
    const std::span<const Bin> down = cut(2);
    const std::span<const Bin> across = cut(3);
    for (int64_t channel = 0; channel < shape[1]; ++channel, plane += images[2] * images[3]) {
      for (const Bin& rows : down) {
        for (const Bin& columns : across) {
          T most =
              rows.begin < rows.end && columns.begin < columns.end ? std::numeric_limits<T>::lowest() : 0;
          int64_t position = -1;
          for (int64_t row = rows.begin * images[3]; row < rows.end * images[3]; row += images[3]) {
            for (int64_t pixel = row + columns.begin; pixel < row + columns.end; ++pixel) {
              if (plane[pixel] > most) most = plane[pixel], position = pixel;
            }
          }
          if (positions != nullptr) positions[at] = position;
          out[at++] = most;
        }
      }
    }
  });
}

template <typename T>
void PsroiPool(KernelContext& ctx) {
  const Shape& images = ctx.Input("X").shape();
  const Shape& shape = ctx.Output("Out").shape();
  const auto scale = static_cast<T>(ctx.Float("spatial_scale"));
  T* out = ctx.Output("Out").data<T>();
  ForEachRegion<T>(ctx, [&](CpuContext& cpu, const T* box, const T* plane, int64_t at) {
    const auto cut = [&](int axis) {
      const T start = std::round(box[3 - axis]) * scale;
      const T side = std::max((std::round(box[5 - axis]) + 1) * scale - start, static_cast<T>(0.1));
      const T step = side / static_cast<T>(shape[axis]);
      return ListBins(cpu, shape[axis], images[axis], 0,
                      [=](int64_t i) { return static_cast<T>(i) * step + start; });
    };
    const std::span<const Bin> down = cut(2);
    const std::span<const Bin> across = cut(3);
    for (int64_t channel = 0; channel < shape[1]; ++channel) {
      for (const Bin& rows : down) {
        for (const Bin& columns : across) {
          double sum = 0;
          for (int64_t row = rows.begin * images[3]; row < rows.end * images[3]; row += images[3])
            sum = std::accumulate(plane + row + columns.begin, plane + row + columns.end, sum);
          const int64_t area = (rows.end - rows.begin) * (columns.end - columns.begin);
          out[at++] = area > 0 ? static_cast<T>(sum / static_cast<double>(area)) : 0;
          plane += images[2] * images[3];
        }
      }
    }
  });
}

template <typename T>
void AffineGrid(KernelContext& ctx) {
  Tensor& grid = ctx.Output("Output");
  const Shape& shape = grid.shape();
  const auto axes = static_cast<int>(shape.back());
  const int64_t width = shape[axes];
  const int64_t rows = shape.Count(1, axes);
  const int64_t margin = ctx.Bool("align_corners") ? 0 : 1;
  const auto place = [=](int64_t pixel, int64_t pixels) {
    return static_cast<T>(2 * pixel + 1 - pixels) / static_cast<T>(std::max<int64_t>(pixels - 1 + margin, 1));
  };
  ctx.cpu().ParallelFor(shape[0] * rows, GrainForBytes(16 * width), [&](const Part& part) {
    for (int64_t row = part.begin; row < part.end; ++row) {
      const T* matrix = ctx.Input("Theta").data<T>() + row / rows * axes * (axes + 1);
      T* out = grid.data<T>() + row * width * axes;
      for (int axis = 0; axis < axes; ++axis, matrix += axes + 1) {
        T start = matrix[axes] + matrix[1] * place(row % shape[axes - 1], shape[axes - 1]);
        if (axes == 3) start += matrix[2] * place(row % rows / shape[2], shape[1]);
        for (int64_t x = 0; x < width; ++x) out[x * axes + axis] = start + matrix[0] * place(x, width);
      }
    }
  });
}

SCULL_REGISTER_TYPED_KERNEL(roi_align, Device::kCpu, RoiAlign, float, double);
SCULL_REGISTER_TYPED_KERNEL(roi_pool, Device::kCpu, RoiPool, float, double);
SCULL_REGISTER_TYPED_KERNEL(psroi_pool, Device::kCpu, PsroiPool, float, double);
SCULL_REGISTER_TYPED_KERNEL(affine_grid, Device::kCpu, AffineGrid, float, double);

}  // namespace
}  // namespace scull::cpu
