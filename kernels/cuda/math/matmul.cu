#include "kernels/cuda/broadcast.h"
#include "kernels/cuda/product.h"
#include "kernels/cuda/reduction.h"
#include "operators/math/product_shape.h"

namespace scull::cuda {
namespace {

template <typename T>
class Product {
 public:
  Product(const KernelContext& ctx, ProductReader read)
      : stream(StreamOf(ctx)),
        shape(FoldBatch(read(ctx))),
        x(Stack(In<T>(ctx, "X"), shape.x_batch, shape.rows, shape.depth, shape.transpose_x)),
        y(Stack(In<T>(ctx, "Y"), shape.y_batch, shape.depth, shape.columns, shape.transpose_y)) {}

  // The gradient of an operand, which is summed where that was broadcast and stored as that is.
  void ComputeGrad(const Matrices<T>& left, const Matrices<T>& right, const Shape& batch, bool is_transposed,
                   T* grad) const {
    if (is_transposed) return ComputeGrad(right.Transposed(), left.Transposed(), batch, false, grad);
    if (batch == shape.batch) return Multiply(stream, left, right, grad, batch.Count());
    const Shape all = Shape(shape.batch).Append(left.rows * right.columns);
    T* terms = stream.Scratch<T>(all.Count());
    Multiply(stream, left, right, terms, shape.batch.Count());
    SumToShape(stream, terms, all, Shape(batch).Append(all.back()), grad);
  }

  Stream& stream;
  const ProductShape shape;
  const Matrices<T> x;
  const Matrices<T> y;

 private:
  // cuBLAS takes one matrix for all entries or one for each, so any other stack is broadcast first.
  Matrices<T> Stack(const T* elements, const Shape& batch, int64_t rows, int64_t columns,
                    bool is_transposed) const {
    const Shape all = Shape(shape.batch).Append(rows * columns);
    if (batch != shape.batch && batch.Count() != 1 && all.Count() > 0) {
      T* expanded = stream.Scratch<T>(all.Count());
      Expand(stream, reinterpret_cast<const std::byte*>(elements), Shape(batch).Append(all.back()), sizeof(T),
             all, reinterpret_cast<std::byte*>(expanded));
      elements = expanded;
    }
    return {elements, rows, columns, is_transposed, batch.Count() == 1};
  }
};

template <ProductReader kRead, typename T>
void ApplyAlpha(const KernelContext& ctx, const Tensor* result) {
  const auto alpha = static_cast<T>(kRead == ReadMatmul ? ctx.Float("alpha") : 1);
  if (alpha == 1 || result == nullptr) return;
  T* values = Elements<T>(*result);
  ForEach(StreamOf(ctx), result->size(), [=] __device__(int64_t i) { values[i] *= alpha; });
}

template <ProductReader kRead>
struct Kernels {
  template <typename T>
  static void Forward(KernelContext& ctx) {
    const Product<T> product(ctx, kRead);
    Multiply(product.stream, product.x, product.y, Out<T>(ctx, "Out"), product.shape.batch.Count());
    ApplyAlpha<kRead, T>(ctx, ctx.OptionalOutput("Out"));
  }

  template <typename T>
  static void Backward(KernelContext& ctx) {
    const Product<T> product(ctx, kRead);
    const ProductShape& shape = product.shape;
    const Matrices<T> out_grad{In<T>(ctx, "Out@GRAD"), shape.rows, shape.columns};
    if (T* grad = Out<T>(ctx, "X@GRAD"))
      product.ComputeGrad(out_grad, product.y.Transposed(), shape.x_batch, shape.transpose_x, grad);
    if (T* grad = Out<T>(ctx, "Y@GRAD"))
      product.ComputeGrad(product.x.Transposed(), out_grad, shape.y_batch, shape.transpose_y, grad);
    for (const Name slot : {Name("X@GRAD"), Name("Y@GRAD")})
      ApplyAlpha<kRead, T>(ctx, ctx.OptionalOutput(slot));
  }
};

using Mul = Kernels<ReadMul>;
using Matmul = Kernels<ReadMatmulV2>;
using OldMatmul = Kernels<ReadMatmul>;

SCULL_REGISTER_TYPED_KERNEL(mul, Device::kCuda, Mul::Forward, float, double);
SCULL_REGISTER_TYPED_KERNEL(mul_grad, Device::kCuda, Mul::Backward, float, double);
SCULL_REGISTER_TYPED_KERNEL(matmul, Device::kCuda, OldMatmul::Forward, float, double);
SCULL_REGISTER_TYPED_KERNEL(matmul_grad, Device::kCuda, OldMatmul::Backward, float, double);
SCULL_REGISTER_TYPED_KERNEL(matmul_v2, Device::kCuda, Matmul::Forward, float, double);
SCULL_REGISTER_TYPED_KERNEL(matmul_v2_grad, Device::kCuda, Matmul::Backward, float, double);

}  // namespace
}  // namespace scull::cuda
