#include "kernels/cpu/image/conv2d_transpose.h"

#include "kernels/cpu/grain.h"
#include "kernels/cpu/product/product.h"
#include "kernels/cpu/simd/copies.h"
#include "kernels/cpu/simd/matrices.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

using internal::ConvTransposeShape;
using internal::Slide;

struct Interval {
  int64_t begin;
  int64_t end;
};

// The windows whose tap lands at `position` or later begin with this one.
int64_t FirstReaching(const Slide& slide, int64_t tap, int64_t position) {
  const int64_t distance = std::max<int64_t>(position - slide.InputOf(0, tap), 0);
  return std::min(DivideRoundingUp(distance, slide.stride), slide.outputs);
}

Interval WindowsInside(const Slide& slide, int64_t tap) {
  return {FirstReaching(slide, tap, 0), FirstReaching(slide, tap, slide.inputs)};
}

// Whether each output lies in exactly one window.
bool Tiles(const Slide& slide) {
  return slide.taps == slide.stride && slide.dilation == 1 && slide.padding == 0 &&
         slide.inputs == slide.outputs * slide.stride;
}

// Computes some rows of one image's output, from all the input rows that reach them.
class OutputRows {
 public:
  OutputRows(const ConvTransposeShape& conv, const float* input, float* output, Interval rows)
      : conv_(conv),
        input_(input),
        output_(output),
        rows_(rows),
        sources_{FirstReaching(conv.down, conv.down.taps - 1, rows.begin),
                 FirstReaching(conv.down, 0, rows.end)},
        cleared_(rows.begin) {}

  void Compute(CpuContext& cpu, const TransposedFilter& filter) {
    if (filter.matrices.empty()) {
      for (int64_t y = sources_.begin; y < sources_.end; ++y) AddDepthwise(y, filter.depthwise);
    } else {
      MultiplyBands(cpu, filter);
    }
    if (!IsTiled() || filter.matrices.empty()) ClearUpTo(rows_.end);
  }

 private:
  bool IsTiled() const { return conv_.groups == 1 && Tiles(conv_.down) && Tiles(conv_.across); }
  const float* InputRow(int64_t y) const { return input_ + y * conv_.input.width * conv_.input.channels; }
  float* OutputRow(int64_t y) const { return output_ + y * conv_.output.width * conv_.output.channels; }

  // Rows are cleared just before their first term, so that they pass through the cache once.
  void ClearUpTo(int64_t end) {
    if (end <= cleared_) return;
    std::fill(OutputRow(cleared_), OutputRow(end), 0.0F);
    cleared_ = end;
  }

  // Calls add(x, tap, output pixel) for each tap of each pixel in an input row.
  template <typename Add>
  void ForEachTap(int64_t y, const Add& add) {
    for (int64_t tap_y = 0; tap_y < conv_.down.taps; ++tap_y) {
      const int64_t row = conv_.down.InputOf(y, tap_y);
      if (row < rows_.begin || row >= rows_.end) continue;
      ClearUpTo(row + 1);
      for (int64_t tap_x = 0; tap_x < conv_.across.taps; ++tap_x) {
        const Interval inside = WindowsInside(conv_.across, tap_x);
        for (int64_t x = inside.begin; x < inside.end; ++x) {
          add(x, tap_y * conv_.across.taps + tap_x,
              OutputRow(row) + conv_.across.InputOf(x, tap_x) * conv_.output.channels);
        }
      }
    }
  }

  void AddDepthwise(int64_t y, const float* weights) {
    const int64_t channels = conv_.groups;
    ForEachTap(y, [=, row = InputRow(y)](int64_t x, int64_t tap, float* __restrict pixel) {
      for (int64_t c = 0; c < channels; ++c) pixel[c] += row[x * channels + c] * weights[tap * channels + c];
    });
  }

  // `products` is [width, taps, the group's outputs].
  void AddProducts(int64_t y, int64_t group, const float* products) {
    const int64_t outputs = conv_.group_outputs();
    ForEachTap(y, [=, taps = conv_.taps()](int64_t x, int64_t tap, float* __restrict pixel) {
      const float* terms = products + (x * taps + tap) * outputs;
      for (int64_t c = 0; c < outputs; ++c) pixel[group * outputs + c] += terms[c];
    });
  }

  // A row of taps is a run of adjacent output pixels.
  void PlaceProducts(int64_t y, const float* products) const {
    const int64_t run = conv_.across.taps * conv_.output.channels;
    const int64_t run_bytes = run * int64_t{sizeof(float)};
    for (int64_t tap_y = 0; tap_y < conv_.down.taps; ++tap_y) {
      const int64_t row = conv_.down.InputOf(y, tap_y);
      if (row < rows_.begin || row >= rows_.end) continue;
      CopyRows({reinterpret_cast<const std::byte*>(products + tap_y * run), conv_.down.taps * run_bytes},
               {reinterpret_cast<std::byte*>(OutputRow(row)), run_bytes}, conv_.input.width, run_bytes);
    }
  }

  // A band's products stay in the second-level cache, but it has enough pixels to repay reading the weights.
  void MultiplyBands(CpuContext& cpu, const TransposedFilter& filter) {
    constexpr int64_t kBandProducts = 16 << 10;
    const int64_t width = conv_.input.width;
    const int64_t inputs = conv_.group_inputs();
    const int64_t row_products = Shape{width, conv_.taps(), conv_.group_outputs()}.Count();
    const int64_t band = std::max(kBandProducts / row_products, DivideRoundingUp(4 * kRowUnit, width));
    const CpuContext::ScratchScope scope(cpu);
    float* products = cpu.Scratch<float>(std::min(band, conv_.input.height) * row_products);
    for (int64_t first = sources_.begin; first < sources_.end; first += band) {
      const int64_t count = std::min(band, sources_.end - first);
      for (int64_t group = 0; group < conv_.groups; ++group) {
        Multiply<float>(cpu, {InputRow(first) + group * inputs, count * width, inputs, conv_.input.channels},
                        {}, &filter.matrices[group], products, Write::kOverwrite);
        for (int64_t i = 0; i < count; ++i) {
          if (IsTiled()) {
            PlaceProducts(first + i, products + i * row_products);
          } else {
            AddProducts(first + i, group, products + i * row_products);
          }
        }
      }
    }
  }

  const ConvTransposeShape& conv_;
  const float* input_;
  float* output_;
  Interval rows_;
  Interval sources_;
  int64_t cleared_;
};

template <typename T>
void ReferenceConvTranspose(KernelContext& ctx) {
  const ConvTransposeShape conv(ctx);
  const T* input = ctx.Input("Input").data<T>();
  const T* filter = ctx.Input("Filter").data<T>();
  T* output = ctx.Output("Output").data<T>();
  std::fill_n(output, ctx.Output("Output").size(), T{0});
  for (int64_t weight = 0; weight < ctx.Input("Filter").size(); ++weight) {
    const int64_t tap_x = weight % conv.across.taps;
    const int64_t tap_y = weight / conv.across.taps % conv.down.taps;
    const int64_t in_channel = weight / conv.taps() / conv.group_outputs();
    const int64_t out_channel =
        in_channel / conv.group_inputs() * conv.group_outputs() + weight / conv.taps() % conv.group_outputs();
    const auto [top, bottom] = WindowsInside(conv.down, tap_y);
    const auto [left, right] = WindowsInside(conv.across, tap_x);
    for (int64_t image = 0; image < conv.input.count; ++image) {
      const T* from = input + conv.input.PlaneStart(image, in_channel);
      T* to = output + conv.output.PlaneStart(image, out_channel);
      for (int64_t y = top; y < bottom; ++y) {
        for (int64_t x = left; x < right; ++x) {
          const int64_t pixel =
              conv.down.InputOf(y, tap_y) * conv.output.width + conv.across.InputOf(x, tap_x);
          to[pixel * conv.output.pixel_stride()] +=
              from[(y * conv.input.width + x) * conv.input.pixel_stride()] * filter[weight];
        }
      }
    }
  }
}

// Transposes each of `count` adjacent matrices.
void TransposeEach(CpuContext& cpu, const MatrixView<float>& first, int64_t count, float* to) {
  for (int64_t i = 0; i < count; ++i) {
    const MatrixView<float> columns = first.Next(i).Transposed();
    cpu.ParallelFor(columns.rows, GrainForBytes(first.rows * int64_t{sizeof(float)}), [&](const Part& part) {
      Matrices<float>::Get().copy(columns.Rows(part.begin, part.end - part.begin),
                                  to + i * first.size() + part.begin * first.rows, first.rows);
    });
  }
}

std::shared_ptr<const void> PackFilter(const PrepareContext& ctx) {
  const Tensor* filter = ctx.Constant("Filter");
  return filter != nullptr && filter->size() > 0 ? TransposedFilter::ForKeeping(*filter, ctx.Int("groups"))
                                                 : nullptr;
}

void ConvolveInAnyLayout(KernelContext& ctx, const TransposedFilter& filter) {
  const ConvTransposeShape conv(ctx);
  CpuContext& cpu = ctx.cpu();
  const Tensor& input = ctx.Input("Input");
  Tensor& output = ctx.Output("Output");
  if (conv.input.channels_last)
    return ConvolveTransposed(cpu, conv, input.data<float>(), filter, output.data<float>());
  float* from = cpu.Scratch<float>(input.size());
  float* to = cpu.Scratch<float>(output.size());
  TransposeEach(cpu, {input.data<float>(), conv.input.channels, conv.input.pixels()}, conv.input.count, from);
  ConvolveTransposed(cpu, conv, from, filter, to);
  TransposeEach(cpu, {to, conv.output.pixels(), conv.output.channels}, conv.input.count,
                output.data<float>());
}

template <std::same_as<float> T>
void ConvTranspose(KernelContext& ctx) {
  const auto* filter = ctx.Prepared<TransposedFilter>();
  if (ctx.Input("Filter").size() == 0 || ctx.Input("Input").size() == 0)
    return ReferenceConvTranspose<T>(ctx);
  filter != nullptr ? ConvolveInAnyLayout(ctx, *filter)
                    : ConvolveInAnyLayout(ctx, TransposedFilter::ForOneUse(ctx.cpu(), ctx.Input("Filter"),
                                                                           ctx.Int("groups")));
}

SCULL_REGISTER_TYPED_KERNEL(conv2d_transpose, Device::kCpu, ReferenceConvTranspose, float, double);
SCULL_REGISTER_TYPED_KERNEL(conv2d_transpose, Device::kCpu, ConvTranspose, float)
    .Prepare(PackFilter)
    .Priority(kTuned);

// Returns the first group's matrix, which is empty for a depthwise filter.
MatrixView<float> ArrangeByTap(CpuContext& cpu, const Tensor& filter, int64_t groups, float* by_tap) {
  const int64_t inputs = filter.shape()[0] / groups;
  const int64_t outputs = filter.shape()[1];
  const int64_t taps = filter.shape().Count(2, 4);
  const bool is_depthwise = groups > 1 && inputs == 1 && outputs == 1;
  TransposeEach(cpu, {filter.data<float>(), is_depthwise ? groups : outputs, taps},
                is_depthwise ? 1 : groups * inputs, by_tap);
  return {by_tap, is_depthwise ? 0 : inputs, taps * outputs};
}

}  // namespace

TransposedFilter TransposedFilter::ForOneUse(CpuContext& cpu, const Tensor& filter, int64_t groups) {
  const MatrixView<float> first = ArrangeByTap(cpu, filter, groups, cpu.Scratch<float>(filter.size()));
  if (first.rows == 0) return {.depthwise = first.data};
  auto* matrices = cpu.Scratch<Panels<float>>(groups);
  for (int64_t group = 0; group < groups; ++group)
    std::construct_at(matrices + group, Panels<float>::ForOneUse(cpu, first.Next(group), 1, INT64_MAX));
  return {std::span(matrices, groups)};
}

std::shared_ptr<const TransposedFilter> TransposedFilter::ForKeeping(const Tensor& filter, int64_t groups) {
  struct Kept : TransposedFilter {
    std::vector<std::shared_ptr<const Panels<float>>> owners;
    std::vector<Panels<float>> panels;
    std::vector<float> weights;
  };
  const auto kept = std::make_shared<Kept>();
  std::vector<float> by_tap(filter.size());
  CpuContext cpu(1);
  const MatrixView<float> first = ArrangeByTap(cpu, filter, groups, by_tap.data());
  if (first.rows == 0) kept->depthwise = (kept->weights = std::move(by_tap)).data();
  for (int64_t group = 0; group < groups && first.rows > 0; ++group)
    kept->panels.push_back(*kept->owners.emplace_back(Panels<float>::ForKeeping(first.Next(group), 1)));
  kept->matrices = kept->panels;
  return kept;
}

void ConvolveTransposed(CpuContext& cpu, const ConvTransposeShape& conv, const float* input,
                        const TransposedFilter& filter, float* output) {
  const int64_t height = conv.output.height;
  const int64_t row_multiplies =
      conv.input.width * conv.input.channels * conv.taps() * conv.group_outputs() / conv.down.stride;
  cpu.ParallelFor(conv.output.count * height, GrainForMultiplies(row_multiplies), [&](const Part& part) {
    for (int64_t image = part.begin / height; image * height < part.end; ++image) {
      const Interval rows{std::max<int64_t>(part.begin - image * height, 0),
                          std::min(part.end - image * height, height)};
      OutputRows(conv, input + conv.input.PlaneStart(image, 0), output + conv.output.PlaneStart(image, 0),
                 rows)
          .Compute(part.cpu, filter);
    }
  });
}

}  // namespace scull::cpu
