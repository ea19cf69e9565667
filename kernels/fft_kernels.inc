// Transforms of several axes go axis by axis.
// Included once for each device, with kDevice, TransformAxis and ScratchLike defined.

// Returns `to`, or `from` if there are no axes.
template <typename T>
const Tensor& TransformAxes(const KernelContext& ctx, const Tensor& from, std::span<const int64_t> axes,
                            Tensor& to) {
  for (size_t i = 0; i < axes.size(); ++i) TransformAxis<T>(ctx, i == 0 ? from : to, axes[i], to);
  return axes.empty() ? from : to;
}

template <typename T>
void ComplexToComplex(KernelContext& ctx) {
  TransformAxes<T>(ctx, ctx.Input("X"), ctx.Ints("axes"), ctx.Output("Out"));
}

template <typename T>
void RealToComplex(KernelContext& ctx) {
  const auto axes = ctx.Ints("axes");
  Tensor& out = ctx.Output("Out");
  TransformAxis<T>(ctx, ctx.Input("X"), axes.back(), out);
  TransformAxes<T>(ctx, out, axes.first(axes.size() - 1), out);
}

template <typename T>
void ComplexToReal(KernelContext& ctx) {
  const auto axes = ctx.Ints("axes");
  const Tensor& x = ctx.Input("X");
  Tensor partial = axes.size() > 1 ? ScratchLike(ctx, x) : Tensor();
  TransformAxis<T>(ctx, TransformAxes<T>(ctx, x, axes.first(axes.size() - 1), partial), axes.back(),
                   ctx.Output("Out"));
}

SCULL_REGISTER_COMPLEX_KERNEL(fft_c2c, kDevice, ComplexToComplex);
SCULL_REGISTER_TYPED_KERNEL(fft_r2c, kDevice, RealToComplex, float, double);
SCULL_REGISTER_COMPLEX_KERNEL(fft_c2r, kDevice, ComplexToReal);
