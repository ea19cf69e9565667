#include "kernels/cuda/product.h"

#include "kernels/cuda/runtime/blas.h"

namespace scull::cuda {
namespace {

template <typename T>
struct Operand {
  explicit Operand(const Matrices<T>& matrices)
      : operation(matrices.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N),
        leading(matrices.is_transposed ? matrices.rows : matrices.columns),
        stride(matrices.is_shared ? 0 : matrices.rows * matrices.columns) {}

  cublasOperation_t operation;
  int64_t leading;
  int64_t stride;
};

auto GemmFor(float /*type*/) { return cublasSgemmStridedBatched_64; }
auto GemmFor(double /*type*/) { return cublasDgemmStridedBatched_64; }

}  // namespace

// cuBLAS is column-major, so to it each matrix is its transpose. It is asked for rightᵀ leftᵀ.
template <typename T>
void Multiply(Stream& stream, const Matrices<T>& left, const Matrices<T>& right, T* out, int64_t count) {
  const int64_t out_size = left.rows * right.columns;
  if (out_size == 0 || count == 0 || left.columns == 0) return stream.Zero(out, count * out_size * sizeof(T));
  const Operand<T> first(right);
  const Operand<T> second(left);
  const T one = 1;
  const T zero = 0;
  const OnOwnGpu gpu;
  const cublasStatus_t status =
      GemmFor(T{})(stream.blas(), first.operation, second.operation, right.columns, left.rows, left.columns,
                   &one, right.elements, first.leading, first.stride, left.elements, second.leading,
                   second.stride, &zero, out, right.columns, out_size, count);
  CheckBlas(status, "multiplying");
}

template void Multiply(Stream&, const Matrices<float>&, const Matrices<float>&, float*, int64_t);
template void Multiply(Stream&, const Matrices<double>&, const Matrices<double>&, double*, int64_t);

}  // namespace scull::cuda
