// Each row of taps is a product whose results are a run of adjacent output pixels.
#include "kernels/cpu/fused/fused_result.h"
#include "kernels/cpu/grain.h"
#include "operators/image/image_shapes.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// For each row of taps, [inputs, its taps * outputs].
using RowsOfTaps = std::vector<std::shared_ptr<const Panels<float>>>;

std::shared_ptr<const void> PackFilter(const PrepareContext& ctx) {
  const Tensor& filter = *ctx.Constant("Filter");
  const Tensor* scale = ctx.Constant("Scale");
  const int64_t inputs = filter.shape()[0];
  const int64_t outputs = filter.shape()[1];
  const int64_t height = filter.shape()[2];
  const int64_t width = filter.shape()[3];
  auto rows = std::make_shared<RowsOfTaps>();
  std::vector<float> matrix(inputs * width * outputs);
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t i = 0; i < std::ssize(matrix); ++i) {
      const int64_t input = i / outputs / width;
      const int64_t output = i % outputs;
      matrix[i] =
          filter.data<float>()[((input * outputs + output) * height + y) * width + i / outputs % width] *
          (scale == nullptr ? 1 : scale->data<float>()[output]);
    }
    rows->push_back(Panels<float>::ForKeeping({matrix.data(), inputs, width * outputs}, 1));
  }
  return rows;
}

void ConvTranspose(KernelContext& ctx) {
  const internal::ConvTransposeShape conv(ctx);
  const RowsOfTaps& filter = *ctx.Prepared<RowsOfTaps>();
  const FusedResult result(ctx, conv.output.shape());
  const int64_t run = conv.across.taps * conv.output.channels;
  Destination<float> whole = result.DestinationAt(0);
  whole.stride = run;
  if (const float* bias = whole.epilogue.bias) {
    auto* repeated = ctx.cpu().Scratch<float>(run);
    for (int64_t i = 0; i < run; ++i) repeated[i] = bias[i % conv.output.channels];
    whole.epilogue.bias = repeated;
  }
  const int64_t width = conv.input.width;
  const int64_t inputs = conv.input.channels;
  const float* input = ctx.Input("Input").data<float>();
  ctx.cpu().ParallelFor(
      conv.output.count * conv.output.height, GrainForMultiplies(width * inputs * run),
      [&](const Part& part) {
        for (int64_t line = part.begin; line < part.end; ++line) {
          Destination<float> out = whole;
          out.first += line * width * run;
          out.epilogue = whole.epilogue.At(0, line * width * run);
          Multiply(part.cpu,
                   DenseRows<float>({input + line / conv.down.taps * width * inputs, width, inputs}),
                   *filter[line % conv.down.taps], out);
        }
      });
  result.Complete();
}

SCULL_REGISTER_KERNEL(private_conv2d_transpose, Device::kCpu, ConvTranspose)
    .Prepare(PackFilter)
    .MayOverwrite("Residual");

}  // namespace
}  // namespace scull::cpu
