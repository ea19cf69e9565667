#include "kernels/cpu/broadcast_loop.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/product/product.h"
#include "kernels/cpu/product/reference_product.h"
#include "operators/math/product_shape.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// A stack of matrices, given by the first.
template <typename T>
struct Stack {
  MatrixView<T> matrix;
  Shape batch;
  const Panels<T>* packed = nullptr;  // Only for a stack of one.

  Stack Transposed() const { return {matrix.Transposed(), batch}; }
};

template <typename T>
Stack<T> StackOf(const Tensor& tensor, const Shape& batch, int64_t rows, int64_t columns,
                 bool is_transposed) {
  const T* data = tensor.data<T>();
  return {
      is_transposed ? MatrixView<T>{data, columns, rows}.Transposed() : MatrixView<T>{data, rows, columns},
      batch};
}

template <typename T, int kPriority>
struct Product {
  Product(const KernelContext& ctx, ProductReader read)
      : cpu(ctx.cpu()),
        shape(FoldBatch(read(ctx))),
        x(StackOf<T>(ctx.Input("X"), shape.x_batch, shape.rows, shape.depth, shape.transpose_x)),
        y(StackOf<T>(ctx.Input("Y"), shape.y_batch, shape.depth, shape.columns, shape.transpose_y)) {}

  // Multiplies the stacks entry by entry. Where `out_batch` has size 1, the results are summed.
  void Compute(const Stack<T>& left, const Stack<T>& right, Tensor& out, const Shape& out_batch) const {
    // Without terms there is nothing to multiply, however many entries the batch has.
    if (out.size() == 0 || left.matrix.columns == 0)
      return void(std::fill_n(out.data<T>(), out.size(), T{0}));
    const int64_t out_size = left.matrix.rows * right.matrix.columns;
    const auto multiply_entry = [&](CpuContext& local, int64_t entry, Write write) {
      const MatrixView<T> a = left.matrix.Next(SourceOf(entry, shape.batch, left.batch));
      const MatrixView<T> b = right.matrix.Next(SourceOf(entry, shape.batch, right.batch));
      T* result = out.data<T>() + SourceOf(entry, shape.batch, out_batch) * out_size;
      if constexpr (kPriority == kTuned) {
        Multiply(local, a, b, right.packed, result, write);
      } else {
        ReferenceMultiply(a, b, result, write);
      }
    };
    if (out_batch == shape.batch) {
      cpu.ParallelFor(shape.batch.Count(), GrainForMultiplies(out_size * left.matrix.columns),
                      [&](const Part& part) {
                        for (int64_t entry = part.begin; entry < part.end; ++entry)
                          multiply_entry(part.cpu, entry, Write::kOverwrite);
                      });
    } else {
      std::fill_n(out.data<T>(), out.size(), T{0});
      for (int64_t entry = 0; entry < shape.batch.Count(); ++entry)
        multiply_entry(cpu, entry, Write::kAccumulate);
    }
  }

  // The same for a result that is stored transposed, if `is_transposed`.
  void Compute(const Stack<T>& left, const Stack<T>& right, Tensor& out, const Shape& out_batch,
               bool is_transposed) const {
    if (is_transposed) return Compute(right.Transposed(), left.Transposed(), out, out_batch);
    Compute(left, right, out, out_batch);
  }

  CpuContext& cpu;
  ProductShape shape;
  Stack<T> x;
  Stack<T> y;
};

template <ProductReader kRead, typename T>
void ApplyAlpha(const OpContext& ctx, Tensor& result) {
  if constexpr (kRead == ReadMatmul) {
    const auto alpha = static_cast<T>(ctx.Float("alpha"));
    if (alpha == 1) return;
    for (T& value : std::span(result.data<T>(), result.size())) value *= alpha;
  }
}

template <ProductReader kRead, int kPriority>
struct Kernels {
  template <typename T>
  static void Forward(KernelContext& ctx) {
    Product<T, kPriority> product(ctx, kRead);
    product.y.packed = ctx.Prepared<Panels<T>>();
    product.Compute(product.x, product.y, ctx.Output("Out"), product.shape.batch);
    ApplyAlpha<kRead, T>(ctx, ctx.Output("Out"));
  }

  template <typename T>
  static void Backward(KernelContext& ctx) {
    const Product<T, kPriority> product(ctx, kRead);
    const ProductShape& shape = product.shape;
    const Stack<T> out_grad =
        StackOf<T>(ctx.Input("Out@GRAD"), shape.batch, shape.rows, shape.columns, false);
    if (Tensor* grad = ctx.OptionalOutput("X@GRAD")) {
      product.Compute(out_grad, product.y.Transposed(), *grad, shape.x_batch, shape.transpose_x);
      ApplyAlpha<kRead, T>(ctx, *grad);
    }
    if (Tensor* grad = ctx.OptionalOutput("Y@GRAD")) {
      product.Compute(product.x.Transposed(), out_grad, *grad, shape.y_batch, shape.transpose_y);
      ApplyAlpha<kRead, T>(ctx, *grad);
    }
  }

  static std::shared_ptr<const void> PackY(const PrepareContext& ctx) {
    const Tensor* y = ctx.Constant("Y");
    if (y == nullptr) return nullptr;
    const ProductShape shape = kRead(ctx);
    if (shape.y_batch.Count() != 1 || shape.transpose_x) return nullptr;
    const auto pack = [&]<typename T>(T) -> std::shared_ptr<const void> {
      return Panels<T>::ForKeeping(StackOf<T>(*y, {}, shape.depth, shape.columns, shape.transpose_y).matrix,
                                   1);
    };
    return y->dtype() == DType::kFloat32 ? pack(float{}) : pack(double{});
  }
};

using PlainMul = Kernels<ReadMul, kReference>;
using TunedMul = Kernels<ReadMul, kTuned>;
using PlainMatmul = Kernels<ReadMatmulV2, kReference>;
using TunedMatmul = Kernels<ReadMatmulV2, kTuned>;

SCULL_REGISTER_TYPED_KERNEL(mul, Device::kCpu, PlainMul::Forward, float, double);
SCULL_REGISTER_TYPED_KERNEL(mul, Device::kCpu, TunedMul::Forward, float, double)
    .Priority(kTuned)
    .Prepare(TunedMul::PackY);
SCULL_REGISTER_TYPED_KERNEL(mul_grad, Device::kCpu, PlainMul::Backward, float, double);
SCULL_REGISTER_TYPED_KERNEL(mul_grad, Device::kCpu, TunedMul::Backward, float, double).Priority(kTuned);

SCULL_REGISTER_TYPED_KERNEL(matmul_v2, Device::kCpu, PlainMatmul::Forward, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(matmul_v2, Device::kCpu, TunedMatmul::Forward, float, double)
    .Priority(kTuned)
    .Prepare(TunedMatmul::PackY);
SCULL_REGISTER_TYPED_KERNEL(matmul_v2_grad, Device::kCpu, PlainMatmul::Backward, float, double);
SCULL_REGISTER_TYPED_KERNEL(matmul_v2_grad, Device::kCpu, TunedMatmul::Backward, float, double)
    .Priority(kTuned);

using PlainOldMatmul = Kernels<ReadMatmul, kReference>;
using TunedOldMatmul = Kernels<ReadMatmul, kTuned>;

SCULL_REGISTER_TYPED_KERNEL(matmul, Device::kCpu, PlainOldMatmul::Forward, float, double);
SCULL_REGISTER_TYPED_KERNEL(matmul, Device::kCpu, TunedOldMatmul::Forward, float, double)
    .Priority(kTuned)
    .Prepare(TunedOldMatmul::PackY);
SCULL_REGISTER_TYPED_KERNEL(matmul_grad, Device::kCpu, PlainOldMatmul::Backward, float, double);
SCULL_REGISTER_TYPED_KERNEL(matmul_grad, Device::kCpu, TunedOldMatmul::Backward, float, double)
    .Priority(kTuned);

// A product of one row and one column gains nothing from packing.
using PlainDot = Kernels<ReadDot, kReference>;

SCULL_REGISTER_TYPED_KERNEL(dot, Device::kCpu, PlainDot::Forward, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(dot_grad, Device::kCpu, PlainDot::Backward, float, double);

}  // namespace
}  // namespace scull::cpu
