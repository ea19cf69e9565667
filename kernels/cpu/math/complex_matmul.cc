// A complex product is a real one: the left matrix has the parts of its elements side by side, and each
// element a + ib of the right one becomes the block [[a, b], [-b, a]].
#include "kernels/cpu/broadcast_loop.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/math/complex_elements.h"
#include "kernels/cpu/product/product.h"
#include "operators/math/product_shape.h"

namespace scull::cpu {
namespace {

template <typename T>
void Matmul(KernelContext& ctx) {
  using Complex = std::complex<T>;
  const ProductShape shape = FoldBatch(ReadMatmulV2(ctx));
  const int64_t rows = shape.rows;
  const int64_t depth = shape.depth;
  const int64_t columns = shape.columns;
  Complex* out = ComplexData<T>(ctx.Output("Out"));
  if (depth == 0) return void(std::fill_n(out, ctx.Output("Out").size(), Complex()));
  ctx.cpu().ParallelFor(
      shape.batch.Count(), GrainForMultiplies(rows * depth * columns), [&](const Part& part) {
        auto* left = part.cpu.Scratch<Complex>(rows * depth);
        auto* right = part.cpu.Scratch<Complex>(2 * depth * columns);
        for (int64_t entry = part.begin; entry < part.end; ++entry) {
          const Complex* x =
              ComplexData<T>(ctx.Input("X")) + SourceOf(entry, shape.batch, shape.x_batch) * rows * depth;
          const Complex* y =
              ComplexData<T>(ctx.Input("Y")) + SourceOf(entry, shape.batch, shape.y_batch) * depth * columns;
          for (int64_t i = 0; i < rows; ++i) {
            for (int64_t k = 0; k < depth; ++k)
              left[i * depth + k] = x[shape.transpose_x ? k * rows + i : i * depth + k];
          }
          for (int64_t k = 0; k < depth; ++k) {
            for (int64_t j = 0; j < columns; ++j) {
              const Complex value = y[shape.transpose_y ? j * depth + k : k * columns + j];
              right[2 * k * columns + j] = value;
              right[(2 * k + 1) * columns + j] = {-value.imag(), value.real()};
            }
          }
          const CpuContext::ScratchScope scope(part.cpu);
          Multiply<T>(part.cpu, {reinterpret_cast<const T*>(left), rows, 2 * depth},
                      {reinterpret_cast<const T*>(right), 2 * depth, 2 * columns}, nullptr,
                      reinterpret_cast<T*>(out + entry * rows * columns), Write::kOverwrite);
        }
      });
}

SCULL_REGISTER_COMPLEX_KERNEL(matmul_v2, Device::kCpu, Matmul);

}  // namespace
}  // namespace scull::cpu
