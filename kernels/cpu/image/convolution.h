#pragma once

#include "kernels/cpu/grain.h"
#include "operators/image/image_shapes.h"

// What the kernels of conv2d, of its gradient and of conv2d_transpose's gradient share.
namespace scull::cpu {

// The outputs [first, second) for which a tap reads the image, and not its padding.
inline std::pair<int64_t, int64_t> OutputsInside(const internal::Slide& slide, int64_t tap) {
  const auto first_reaching = [&](int64_t input) {
    return std::min(DivideRoundingUp(std::max<int64_t>(input - slide.InputOf(0, tap), 0), slide.stride),
                    slide.outputs);
  };
  return {first_reaching(0), first_reaching(slide.inputs)};
}

// The gradient of the input is a convolution of that of the output, with the taps reversed, and with zeros
// where a stride has skipped.
inline internal::ConvShape Reversed(internal::ConvShape shape) {
  for (internal::Slide* slide : {&shape.down, &shape.across}) {
    *slide = {.inputs = (slide->outputs - 1) * slide->stride + 1,
              .taps = slide->taps,
              .dilation = slide->dilation,
              .padding = (slide->taps - 1) * slide->dilation - slide->padding,
              .outputs = slide->inputs};
  }
  std::swap(shape.input, shape.output);
  shape.input.height = shape.down.inputs;
  shape.input.width = shape.across.inputs;
  return shape;
}

struct Convolution {
  internal::ConvShape shape;
  const Tensor& input;
  const Tensor& filter;
};

struct ConvGrads {
  const Tensor& of_output;
  Tensor* of_input;  // These are null unless they are wanted.
  Tensor* of_filter;
};

template <typename T>
struct ReferenceConvolver {
  static void Forward(CpuContext& cpu, const Convolution& conv, Tensor& output);
  static void Backward(CpuContext& cpu, const Convolution& conv, const ConvGrads& grads);
};

// The three kernels, from a convolver like the one above.
template <template <typename> typename Convolver>
struct ConvKernels {
  template <typename T>
  static void Conv(KernelContext& ctx) {
    Convolver<T>::Forward(ctx.cpu(), Read(ctx), ctx.Output("Output"));
  }

  template <typename T>
  static void Grad(KernelContext& ctx) {
    Convolver<T>::Backward(
        ctx.cpu(), Read(ctx),
        {ctx.Input("Output@GRAD"), ctx.OptionalOutput("Input@GRAD"), ctx.OptionalOutput("Filter@GRAD")});
  }

  // The images change their roles.
  template <typename T>
  static void TransposeGrad(KernelContext& ctx) {
    const Convolution conv{internal::ConvShape(internal::ConvTransposeShape(ctx)), ctx.Input("Output@GRAD"),
                           ctx.Input("Filter")};
    if (Tensor* grad = ctx.OptionalOutput("Input@GRAD")) Convolver<T>::Forward(ctx.cpu(), conv, *grad);
    if (Tensor* grad = ctx.OptionalOutput("Filter@GRAD"))
      Convolver<T>::Backward(ctx.cpu(), conv, {ctx.Input("Input"), nullptr, grad});
  }

 private:
  static Convolution Read(const KernelContext& ctx) {
    return {internal::ConvShape(ctx), ctx.Input("Input"), ctx.Input("Filter")};
  }
};

}  // namespace scull::cpu
