#include <cmath>
#include <cstring>

#include "kernels/cpu/copy_tensor.h"
#include "kernels/cpu/fill_tensor.h"
#include "kernels/resampling_taps.h"
#include "operators/image/resize_shape.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

using internal::InterpVersion;
using internal::Resampling;
using internal::ResizeShape;

// Both layouts are stacks of rows of pixels. In NCHW, a pixel has one element and each channel is a stack.
struct Rows {
  Rows(const KernelContext& ctx, const ResizeShape& resize)
      : axes(resize.axes),
        deep(ListTaps(ctx, resize.resampling, axes[0])),
        down(ListTaps(ctx, resize.resampling, axes[1])),
        across(ListTaps(ctx, resize.resampling, axes[2])),
        pixel(resize.channels_last ? resize.output.back() : 1),
        input_length(axes[2].inputs * pixel),
        output_length(axes[2].outputs * pixel),
        count(resize.output.Count() / output_length) {}

  // The rows of X that a row of Out is made of. Returns their number, which is at most 4.
  int SourcesOf(int64_t row, std::array<Tap, 4>& sources) const {
    const int64_t slice = row / axes[1].outputs;
    const int64_t first_slice = slice / axes[0].outputs * axes[0].inputs;
    int found = 0;
    for (const Tap& z : deep.Of(slice % axes[0].outputs)) {
      for (const Tap& y : down.Of(row % axes[1].outputs))
        sources[found++] = {(first_slice + z.input) * axes[1].inputs + y.input, z.weight * y.weight};
    }
    return found;
  }

  std::array<ResizeShape::Axis, 3> axes;
  Taps deep;
  Taps down;
  Taps across;
  int64_t pixel;
  int64_t input_length;
  int64_t output_length;
  int64_t count;
};

// In chunks of a fixed size, which need no call. A pixel's last chunk may overlap the one before.
template <int64_t kChunk>
void PickPixels(const std::byte* from, std::span<const Tap> picks, int64_t bytes, std::byte* to) {
  for (const Tap& pick : picks) {
    const std::byte* pixel = from + pick.input * bytes;
    for (int64_t done = 0; done < bytes - kChunk; done += kChunk)
      std::memcpy(to + done, pixel + done, kChunk);
    std::memcpy(to + bytes - kChunk, pixel + bytes - kChunk, kChunk);
    to += bytes;
  }
}

void PickRows(CpuContext& cpu, const Rows& rows, const Tensor& x, Tensor& out) {
  const auto element = static_cast<int64_t>(SizeOf(x.dtype()));
  const int64_t pixel_bytes = rows.pixel * element;
  const int64_t row_bytes = rows.output_length * element;
  const auto pick = pixel_bytes >= 32 ? PickPixels<32> : pixel_bytes >= 4 ? PickPixels<4> : PickPixels<1>;
  const std::span<const Tap> picks(rows.across.all, rows.axes[2].outputs);
  cpu.ParallelFor(rows.count, GrainForBytes(row_bytes), [&](const Part& part) {
    std::array<Tap, 4> sources{};
    for (int64_t row = part.begin; row < part.end; ++row) {
      const int64_t previous = sources[0].input;
      rows.SourcesOf(row, sources);
      std::byte* to = out.bytes() + row * row_bytes;
      if (row > part.begin && sources[0].input == previous) {
        std::memcpy(to, to - row_bytes, row_bytes);
      } else {
        pick(x.bytes() + sources[0].input * rows.input_length * element, picks, pixel_bytes, to);
      }
    }
  });
}

// Each of `outputs` runs of `length` elements is the weighted sum of kCount such runs in `from`.
template <typename T, int kCount>
void BlendRuns(const T* from, const Tap* taps, int64_t outputs, int64_t length, T* __restrict to) {
  for (int64_t output = 0; output < outputs; ++output, taps += kCount, to += length) {
    std::array<const T*, kCount> runs;
    std::array<T, kCount> weights;
    for (int tap = 0; tap < kCount; ++tap) {
      runs[tap] = from + taps[tap].input * length;
      weights[tap] = static_cast<T>(taps[tap].weight);
    }
    const auto blend = [&](int64_t i) {
      T sum = runs[0][i] * weights[0];
      for (int tap = 1; tap < kCount; ++tap) sum += runs[tap][i] * weights[tap];
      to[i] = sum;
    };
    if (length == 1) {
      blend(0);
    } else {
      for (int64_t i = 0; i < length; ++i) blend(i);
    }
  }
}

template <typename T>
auto BlenderOf(int count) {
  return count == 1 ? BlendRuns<T, 1> : count == 2 ? BlendRuns<T, 2> : BlendRuns<T, 4>;
}

// First whole rows into one, and then its pixels.
template <typename T>
void BlendRows(CpuContext& cpu, const Rows& rows, const T* x, T* out) {
  cpu.ParallelFor(rows.count, GrainForBytes(2 * rows.output_length * sizeof(T)), [&](const Part& part) {
    T* blended = part.cpu.Scratch<T>(rows.input_length);
    std::array<Tap, 4> sources{};
    for (int64_t row = part.begin; row < part.end; ++row) {
      BlenderOf<T>(rows.SourcesOf(row, sources))(x, sources.data(), 1, rows.input_length, blended);
      BlenderOf<T>(rows.across.count)(blended, rows.across.all, rows.axes[2].outputs, rows.pixel,
                                      out + row * rows.output_length);
    }
  });
}

void Resize(KernelContext& ctx, const ResizeShape& resize) {
  const Tensor& x = ctx.Input("X");
  Tensor& out = ctx.Output("Out");
  if (x.shape() == out.shape()) return CopyTensor(ctx.cpu(), x, out);  // Whatever the scale, as in Paddle.
  const Rows rows(ctx, resize);
  if (resize.resampling == Resampling::kNearest) return PickRows(ctx.cpu(), rows, x, out);
  if (x.dtype() == DType::kFloat32) return BlendRows(ctx.cpu(), rows, x.data<float>(), out.data<float>());
  BlendRows(ctx.cpu(), rows, x.data<double>(), out.data<double>());
}

// First a row's pixels into one of the input's length, and then that into its rows. A stack's rows overlap,
// so they stay with one thread.
template <typename T>
void ResizeBack(KernelContext& ctx, const ResizeShape& resize) {
  const Tensor& arriving = ctx.Input("Out@GRAD");
  Tensor& grad = ctx.Output("X@GRAD");
  if (arriving.shape() == grad.shape()) return CopyTensor(ctx.cpu(), arriving, grad);
  FillTensor(ctx.cpu(), 0, grad);
  if (arriving.size() == 0) return;
  const Rows rows(ctx, resize);
  const int64_t stack = rows.axes[0].outputs * rows.axes[1].outputs;
  const auto add = [](const T* from, const Tap& tap, int64_t length, T* sums) {
    T* to = sums + tap.input * length;
    for (int64_t i = 0; i < length; ++i) to[i] += from[i] * static_cast<T>(tap.weight);
  };
  ctx.cpu().ParallelFor(rows.count / stack, GrainForBytes(2 * stack * rows.output_length * sizeof(T)),
                        [&](const Part& part) {
                          T* blended = part.cpu.Scratch<T>(rows.input_length);
                          std::array<Tap, 4> sources{};
                          for (int64_t row = part.begin * stack; row < part.end * stack; ++row) {
                            std::fill_n(blended, rows.input_length, T{0});
                            const T* pixel = arriving.data<T>() + row * rows.output_length;
                            for (int64_t x = 0; x < rows.axes[2].outputs; ++x, pixel += rows.pixel) {
                              for (const Tap& tap : rows.across.Of(x)) add(pixel, tap, rows.pixel, blended);
                            }
                            for (const Tap& source : std::span(sources).first(rows.SourcesOf(row, sources)))
                              add(blended, source, rows.input_length, grad.data<T>());
                          }
                        });
}

template <typename T>
void InterpolateGrad(KernelContext& ctx) {
  ResizeBack<T>(ctx, ResizeShape(ctx, InterpVersion::kFirst));
}

template <typename T>
void InterpolateV2Grad(KernelContext& ctx) {
  ResizeBack<T>(ctx, ResizeShape(ctx, InterpVersion::kSecond));
}

void Interpolate(KernelContext& ctx) { Resize(ctx, ResizeShape(ctx, InterpVersion::kFirst)); }
void InterpolateV2(KernelContext& ctx) { Resize(ctx, ResizeShape(ctx, InterpVersion::kSecond)); }

SCULL_REGISTER_KERNEL(bilinear_interp, Device::kCpu, Interpolate);
SCULL_REGISTER_KERNEL(bilinear_interp_v2, Device::kCpu, InterpolateV2);
SCULL_REGISTER_TYPED_KERNEL(bilinear_interp_grad, Device::kCpu, InterpolateGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(bilinear_interp_v2_grad, Device::kCpu, InterpolateV2Grad, float, double);

}  // namespace
}  // namespace scull::cpu
