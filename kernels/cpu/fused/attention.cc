#include "kernels/cpu/broadcast_loop.h"
#include "kernels/cpu/fill_tensor.h"
#include "kernels/cpu/product/product.h"
#include "kernels/cpu/strided_copy.h"
#include "operators/math/product_shape.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// The matrices of a tensor of this shape, whose elements are those of `source` with its axes in `order`.
class StridedStack {
 public:
  StridedStack(CpuContext& cpu, const Shape& shape, const Tensor& source, std::span<const int64_t> order,
               bool is_transposed)
      : data_(source.data<float>()),
        view_(order.empty() ? StridedView(shape) : StridedView(source.shape()).Permuted(Shape(order))),
        is_transposed_(is_transposed) {
    if (HoldsMatricesOf(shape)) return;
    Tensor copy = ScratchTensor(cpu, DType::kFloat32, shape);
    CopyFromView(cpu, source, view_, copy);
    data_ = copy.data<float>();
    view_ = StridedView(shape);
  }

  MatrixView<float> operator[](int64_t entry) const {
    const float* first = data_;
    for (int axis = view_.rank() - 3; axis >= 0; entry /= view_[axis--].size)
      first += entry % view_[axis].size * view_[axis].stride;
    const MatrixView<float> matrix{first, rows().size, columns().size, rows().stride, columns().stride};
    return is_transposed_ ? matrix.Transposed() : matrix;
  }

 private:
  const StridedView::Axis& rows() const { return view_[view_.rank() - 2]; }
  const StridedView::Axis& columns() const { return view_[view_.rank() - 1]; }

  bool HoldsMatricesOf(const Shape& shape) const {
    return view_.rank() >= 2 && rows().size == shape[shape.rank() - 2] && columns().size == shape.back() &&
           (rows().stride == 1 || columns().stride == 1);
  }

  const float* data_;
  StridedView view_;
  bool is_transposed_;
};

template <ProductReader kRead>
void StridedProduct(KernelContext& ctx) {
  const ProductShape shape = kRead(ctx);
  if (shape.depth == 0) return FillTensor(ctx.cpu(), 0, ctx.Output("Out"));
  const StridedStack x(ctx.cpu(), ctx.Input("X").shape(), ctx.Input("XSource"), ctx.Ints("@x_order"),
                       shape.transpose_x);
  const StridedStack y(ctx.cpu(), ctx.Input("Y").shape(), ctx.Input("YSource"), ctx.Ints("@y_order"),
                       shape.transpose_y);
  float* out = ctx.Output("Out").data<float>();
  const int64_t size = shape.rows * shape.columns;
  ctx.cpu().ParallelFor(shape.batch.Count(), GrainForMultiplies(size * shape.depth), [&](const Part& part) {
    for (int64_t entry = part.begin; entry < part.end; ++entry) {
      Multiply<float>(part.cpu, x[SourceOf(entry, shape.batch, shape.x_batch)],
                      y[SourceOf(entry, shape.batch, shape.y_batch)], nullptr, out + entry * size,
                      Write::kOverwrite);
    }
  });
}

void Append(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const Tensor& y = ctx.Input("Y");
  std::byte* out = ctx.Output("Out").bytes();
  if (out != x.bytes()) std::copy_n(x.bytes(), x.byte_size(), out);
  std::copy_n(y.bytes(), y.byte_size(), out + x.byte_size());
}

SCULL_REGISTER_KERNEL(private_strided_matmul, Device::kCpu, StridedProduct<ReadMatmul>);
SCULL_REGISTER_KERNEL(private_strided_matmul_v2, Device::kCpu, StridedProduct<ReadMatmulV2>);
SCULL_REGISTER_KERNEL(private_append, Device::kCpu, Append).MayOverwrite("X");

}  // namespace
}  // namespace scull::cpu
