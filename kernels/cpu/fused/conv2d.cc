#include "kernels/cpu/fused/depthwise.h"
#include "kernels/cpu/fused/fused_result.h"
#include "kernels/cpu/fused/packed_filter.h"
#include "kernels/cpu/fused/window_rows.h"
#include "kernels/cpu/fused/winograd.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/image/patch_matrix.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

using internal::ConvShape;

bool IsPointwise(const internal::Slide& slide) {
  return slide.taps == 1 && slide.stride == 1 && slide.padding == 0 && slide.outputs == slide.inputs;
}

void ConvolveByProducts(CpuContext& cpu, const ConvShape& conv, const float* input,
                        const PackedFilter& filter, const FusedResult& result) {
  constexpr int64_t kShortPixel = 32;
  const int64_t groups = std::ssize(filter.of_groups);
  const int64_t inputs = conv.input.channels / groups;
  for (int64_t group = 0; group < groups; ++group) {
    const CpuContext::ScratchScope scope(cpu);
    const Panels<float>& weights = *filter.of_groups[group];
    const Destination<float> out = result.DestinationAt(group * weights.columns());
    const float* pixels = input + group * inputs;
    if (IsPointwise(conv.down) && IsPointwise(conv.across)) {
      Multiply(
          cpu,
          DenseRows<float>({pixels, conv.input.count * conv.input.pixels(), inputs, conv.input.channels}),
          weights, out);
    } else if (groups == 1 && inputs < kShortPixel && conv.across.dilation == 1) {
      Multiply(cpu, WindowRows(cpu, conv, pixels), weights, out);
    } else {
      Multiply(cpu, PatchMatrix(cpu, conv, Direction::kForward, pixels, inputs, conv.input.channels), weights,
               out);
    }
  }
}

void Conv(KernelContext& ctx) {
  const ConvShape conv(ctx);
  const PackedFilter& filter = *ctx.Prepared<PackedFilter>();
  const float* input = ctx.Input("Input").data<float>();
  const FusedResult result(ctx, conv.output.shape());
  if (filter.of_groups.empty()) {
    const Depthwise depthwise{conv, input, filter.depthwise.data<float>(), result.data(), result.epilogue()};
    ctx.cpu().ParallelFor(conv.output.count * conv.output.height,
                          GrainForMultiplies(2 * conv.output.width * conv.output.channels * conv.taps()),
                          [&](const Part& part) { depthwise.ComputeLines(part.begin, part.end); });
  } else if (ctx.Bool("@winograd") && SuitsWinograd(conv, *filter.of_groups[0])) {
    ConvolveByWinograd(ctx.cpu(), conv, input, *filter.of_groups[0], result.data(), result.epilogue());
  } else {
    ConvolveByProducts(ctx.cpu(), conv, input, filter, result);
  }
  result.Complete();
}

std::shared_ptr<const void> PackFilter(const PrepareContext& ctx) {
  const Tensor* scale = ctx.Constant("Scale");
  return std::make_shared<PackedFilter>(*ctx.Constant("Filter"), ctx.Int("groups"),
                                        scale == nullptr ? nullptr : scale->data<float>());
}

SCULL_REGISTER_KERNEL(private_conv2d, Device::kCpu, Conv).Prepare(PackFilter);

}  // namespace
}  // namespace scull::cpu
