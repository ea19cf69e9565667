#include "kernels/cpu/product/reference_product.h"

#include <Eigen/Core>

namespace scull::cpu {
namespace {

// Unsigned integers wrap around where signed ones would overflow.
template <typename T>
using Element =
    typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

template <typename T>
using Matrix = Eigen::Matrix<Element<T>, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <typename T>
auto AsEigen(const MatrixView<T>& view) {
  using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  return Eigen::Map<const Matrix<T>, Eigen::Unaligned, Strides>(
      reinterpret_cast<const Element<T>*>(view.data), view.rows, view.columns,
      Strides(view.row_stride, view.column_stride));
}

}  // namespace

template <typename T>
void ReferenceMultiply(const MatrixView<T>& left, const MatrixView<T>& right, T* out, Write write) {
  Eigen::Map<Matrix<T>> result(reinterpret_cast<Element<T>*>(out), left.rows, right.columns);
  if (write == Write::kOverwrite) result.setZero();
  // The lazy product takes one dot product for each element, and allocates nothing.
  result += AsEigen(left).lazyProduct(AsEigen(right));
}

template void ReferenceMultiply(const MatrixView<float>&, const MatrixView<float>&, float*, Write);
template void ReferenceMultiply(const MatrixView<double>&, const MatrixView<double>&, double*, Write);
template void ReferenceMultiply(const MatrixView<int32_t>&, const MatrixView<int32_t>&, int32_t*, Write);
template void ReferenceMultiply(const MatrixView<int64_t>&, const MatrixView<int64_t>&, int64_t*, Write);

}  // namespace scull::cpu
