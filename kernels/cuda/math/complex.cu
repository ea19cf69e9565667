// The ops that make complex numbers and take them apart, and the complex kernels of arithmetic.
#include <numbers>

#include "kernels/affine_map.h"
#include "kernels/cuda/complex.h"
#include "kernels/cuda/map_elements.h"
#include "kernels/cuda/pairs.h"
#include "kernels/cuda/product.h"
#include "kernels/cuda/strided_copy.h"
#include "operators/math/product_shape.h"

namespace scull::cuda {
namespace {

// Out = function(X), which is real or complex as Result is.
template <typename T, typename Result, typename Function>
void MapComplex(const KernelContext& ctx, const Function& function) {
  const StoredComplex<T>* x = ComplexElements<T>(ctx.Input("X"));
  auto* out = reinterpret_cast<Result*>(Out<std::byte>(ctx, "Out"));
  ForEach(StreamOf(ctx), ctx.Input("X").size(),
          [=] __device__(int64_t i) { out[i] = function(x[i].value()); });
}

template <typename T>
void Join(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const Tensor& y = ctx.Input("Y");
  MapPairs<T>(ctx, {x, y, AlignOperands(x.shape(), y.shape(), -1)}, ComplexElements<T>(ctx.Output("Out")),
              [] __device__(T real, T imaginary) { return StoredComplex<T>{real, imaginary}; });
}

template <typename T>
void CopyBytes(KernelContext& ctx) {
  CopyTensor(StreamOf(ctx), ctx.Input("X"), ctx.Output("Out"));
}

template <typename T>
void Real(KernelContext& ctx) {
  MapComplex<T, T>(ctx, [] __device__(Complex<T> x) { return x.real(); });
}

template <typename T>
void Imaginary(KernelContext& ctx) {
  MapComplex<T, T>(ctx, [] __device__(Complex<T> x) { return x.imag(); });
}

template <typename T>
void Conjugate(KernelContext& ctx) {
  MapComplex<T, StoredComplex<T>>(ctx, [] __device__(Complex<T> x) { return StoredComplex<T>::Of(conj(x)); });
}

template <typename T>
void Angle(KernelContext& ctx) {
  MapComplex<T, T>(ctx, [] __device__(Complex<T> x) { return arg(x); });
}

template <typename T>
void AngleOfReal(KernelContext& ctx) {
  MapElements<T>(ctx, [] __device__(T x) {
    return x < 0 ? static_cast<T>(std::numbers::pi) : IsNan(x) ? x : 0;
  });
}

template <typename T>
void Magnitude(KernelContext& ctx) {
  MapComplex<T, T>(ctx, [] __device__(Complex<T> x) { return abs(x); });
}

template <typename T>
void Exponential(KernelContext& ctx) {
  MapComplex<T, StoredComplex<T>>(ctx, [] __device__(Complex<T> x) { return StoredComplex<T>::Of(exp(x)); });
}

template <typename T>
void Scale(KernelContext& ctx) {
  const AffineMap<T> map(ctx);
  MapComplex<T, StoredComplex<T>>(
      ctx, [=] __device__(Complex<T> x) { return StoredComplex<T>{map(x.real()), x.imag() * map.scale}; });
}

enum class Operator : uint8_t { kPlus, kMinus, kTimes, kOver };

template <Operator kOperator>
struct Arithmetic {
  template <typename T>
  static void Run(KernelContext& ctx) {
    const Shape& shape = ctx.Output("Out").shape();
    const BroadcastIndex in_x(shape, OperandShapes(ctx)[0]);
    const BroadcastIndex in_y(shape, OperandShapes(ctx)[1]);
    const StoredComplex<T>* xs = ComplexElements<T>(ctx.Input("X"));
    const StoredComplex<T>* ys = ComplexElements<T>(ctx.Input("Y"));
    StoredComplex<T>* out = ComplexElements<T>(ctx.Output("Out"));
    ForEach(StreamOf(ctx), shape.Count(), [=] __device__(int64_t i) {
      const Complex<T> x = xs[in_x(i)].value();
      const Complex<T> y = ys[in_y(i)].value();
      out[i] = StoredComplex<T>::Of(kOperator == Operator::kPlus    ? x + y
                                    : kOperator == Operator::kMinus ? x - y
                                    : kOperator == Operator::kTimes ? x * y
                                                                    : x / y);
    });
  }
};

// As on the CPU, a real product: each element a + ib of the right matrix becomes the block [[a, b], [-b, a]].
template <typename T>
void Matmul(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const ProductShape shape = FoldBatch(ReadMatmulV2(ctx));
  const StoredComplex<T>* x = ComplexElements<T>(ctx.Input("X"));
  const StoredComplex<T>* y = ComplexElements<T>(ctx.Input("Y"));
  if (shape.transpose_x) {
    auto* upright = stream.Scratch<StoredComplex<T>>(ctx.Input("X").size());
    CopyFromView(stream, x, StridedView({shape.x_batch.Count(), shape.depth, shape.rows}).Permuted({0, 2, 1}),
                 upright);
    x = upright;
  }
  const Divisor depth(shape.depth);
  const Divisor columns(shape.columns);
  const bool is_transposed = shape.transpose_y;
  auto* blocks = stream.Scratch<StoredComplex<T>>(2 * ctx.Input("Y").size());
  ForEach(stream, ctx.Input("Y").size(), [=] __device__(int64_t i) {
    const int64_t row = i / columns;
    const StoredComplex<T> value =
        y[is_transposed ? (row / depth * columns.value() + i % columns) * depth.value() + row % depth : i];
    blocks[i + row * columns.value()] = value;
    blocks[i + (row + 1) * columns.value()] = {-value.imaginary, value.real};
  });
  using Operand = Stack<const T>;
  Multiply(
      stream, Operand::Dense(reinterpret_cast<const T*>(x), shape.x_batch, shape.rows, 2 * shape.depth),
      Operand::Dense(reinterpret_cast<const T*>(blocks), shape.y_batch, 2 * shape.depth, 2 * shape.columns),
      Stack<T>::Dense(Elements<T>(PartsOf(ctx.Output("Out"))), shape.batch, shape.rows, 2 * shape.columns),
      T{1});
}

SCULL_REGISTER_TYPED_KERNEL(complex, Device::kCuda, Join, float, double);
SCULL_REGISTER_TYPED_KERNEL(as_complex, Device::kCuda, CopyBytes, float, double);
SCULL_REGISTER_COMPLEX_KERNEL(as_real, Device::kCuda, CopyBytes);
SCULL_REGISTER_COMPLEX_KERNEL(real, Device::kCuda, Real);
SCULL_REGISTER_COMPLEX_KERNEL(imag, Device::kCuda, Imaginary);
SCULL_REGISTER_COMPLEX_KERNEL(conj, Device::kCuda, Conjugate);
SCULL_REGISTER_TYPED_KERNEL(conj, Device::kCuda, CopyBytes, float, double, int32_t, int64_t);
SCULL_REGISTER_COMPLEX_KERNEL(angle, Device::kCuda, Angle);
SCULL_REGISTER_TYPED_KERNEL(angle, Device::kCuda, AngleOfReal, float, double);
SCULL_REGISTER_COMPLEX_KERNEL(abs, Device::kCuda, Magnitude);
SCULL_REGISTER_COMPLEX_KERNEL(exp, Device::kCuda, Exponential);
SCULL_REGISTER_COMPLEX_KERNEL(scale, Device::kCuda, Scale);
SCULL_REGISTER_COMPLEX_KERNEL(elementwise_add, Device::kCuda, Arithmetic<Operator::kPlus>::Run);
SCULL_REGISTER_COMPLEX_KERNEL(elementwise_sub, Device::kCuda, Arithmetic<Operator::kMinus>::Run);
SCULL_REGISTER_COMPLEX_KERNEL(elementwise_mul, Device::kCuda, Arithmetic<Operator::kTimes>::Run);
SCULL_REGISTER_COMPLEX_KERNEL(elementwise_div, Device::kCuda, Arithmetic<Operator::kOver>::Run);
SCULL_REGISTER_COMPLEX_KERNEL(matmul_v2, Device::kCuda, Matmul);

}  // namespace
}  // namespace scull::cuda
