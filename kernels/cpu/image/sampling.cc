#include <cmath>

#include "kernels/cpu/detection/image_offsets.h"
#include "kernels/cpu/grain.h"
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
  for (const Tap& a : outer) {
    for (const Tap& b : inner) pairs.push_back({a.pixel * size + b.pixel, a.weight * b.weight});
  }
}

// Computes one place in each channel of an NCHW result.
template <typename T>
void SampleChannels(const Tensor& x, int64_t image, const Taps& taps, T* out, int64_t out_stride) {
  const int64_t channels = x.shape()[1];
  const int64_t pixels = x.shape().Count(2, x.rank());
  const T* plane = x.data<T>() + image * channels * pixels;
  for (int64_t channel = 0; channel < channels; ++channel, plane += pixels) {
    double sum = 0;
    for (const Tap& tap : taps) sum += plane[tap.pixel] * tap.weight;
    out[channel * out_stride] = static_cast<T>(sum);
  }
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

template <typename T>
void RoiAlign(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const std::span<const int64_t> offsets = ImageOffsets(ctx, "ROIs", ctx.OptionalInput("RoisNum"));
  SCULL_CHECK(std::ssize(offsets) - 1 == x.shape()[0], "ROIs are for {} images, but X has {}",
              offsets.size() - 1, x.shape()[0]);
  const Shape& shape = ctx.Output("Out").shape();
  const int64_t bins = shape.Count(2, 4);
  ctx.cpu().ParallelFor(shape[0], GrainForMultiplies(64 * shape[1] * bins), [&](const Part& part) {
    ScratchMemory memory(part.cpu);
    for (int64_t region = part.begin; region < part.end; ++region) {
      const CpuContext::ScratchScope scope(part.cpu);
      Taps taps(&memory);
      const int64_t image = std::ranges::upper_bound(offsets, region) - offsets.begin() - 1;
      const T* box = ctx.Input("ROIs").data<T>() + 4 * region;
      const auto down = ListBinTaps(ctx, box[1], box[3], shape[2], x.shape()[2], memory);
      const auto across = ListBinTaps(ctx, box[0], box[2], shape[3], x.shape()[3], memory);
      T* out = ctx.Output("Out").data<T>() + region * shape[1] * bins;
      for (int64_t bin = 0; bin < bins; ++bin) {
        Combine(down[bin / shape[3]], across[bin % shape[3]], x.shape()[3], taps);
        SampleChannels(x, image, taps, out + bin, bins);
      }
    }
  });
}

// How grid_sampler reads along an axis.
class GridReader {
 public:
  explicit GridReader(const KernelContext& ctx)
      : aligns_corners_(ctx.Bool("align_corners")),
        is_nearest_(ctx.String("mode") == "nearest"),
        pads_with_zeros_(ctx.String("padding_mode") == "zeros"),
        reflects_(ctx.String("padding_mode") == "reflection") {}

  void ListTaps(double coordinate, int64_t pixels, Taps& taps) const {
    const auto last = static_cast<double>(pixels - 1);
    const double margin = aligns_corners_ ? 0 : 0.5;
    const double extent = last + 2 * margin;
    double from_edge = (coordinate + 1) / 2 * extent;
    if (reflects_ && extent > 0) from_edge = std::abs(std::remainder(from_edge, 2 * extent));
    const double place = pads_with_zeros_ ? from_edge - margin : std::clamp(from_edge - margin, 0.0, last);
    taps.clear();
    const auto add = [&](double pixel, double weight) {
      if (pixel >= 0 && pixel <= last) taps.push_back({static_cast<int64_t>(pixel), weight});
    };
    if (is_nearest_) return add(std::round(place), 1);
    const double before = std::floor(place);
    add(before, before + 1 - place);
    add(before + 1, place - before);
  }

 private:
  bool aligns_corners_;
  bool is_nearest_;
  bool pads_with_zeros_;
  bool reflects_;
};

template <typename T>
void GridSampler(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const int axes = x.rank() - 2;
  const T* grid = ctx.Input("Grid").data<T>();
  T* out = ctx.Output("Output").data<T>();
  const int64_t places = ctx.Output("Output").shape().Count(2, x.rank());
  const int64_t channels = x.shape()[1];
  const GridReader reader(ctx);
  ctx.cpu().ParallelFor(x.shape()[0] * places, GrainForBytes(64 * channels), [&](const Part& part) {
    ScratchMemory memory(part.cpu);
    Taps taps(&memory);
    Taps outer(&memory);
    Taps along(&memory);
    for (int64_t place = part.begin; place < part.end; ++place) {
      taps.assign(1, {0, 1});
      for (int axis = 0; axis < axes; ++axis) {
        reader.ListTaps(grid[place * axes + axes - 1 - axis], x.shape()[2 + axis], along);
        outer.swap(taps);
        Combine(outer, along, x.shape()[2 + axis], taps);
      }
      const int64_t image = place / places;
      SampleChannels(x, image, taps, out + image * channels * places + place % places, places);
    }
  });
}

SCULL_REGISTER_TYPED_KERNEL(roi_align, Device::kCpu, RoiAlign, float, double);
SCULL_REGISTER_TYPED_KERNEL(grid_sampler, Device::kCpu, GridSampler, float, double);

}  // namespace
}  // namespace scull::cpu
