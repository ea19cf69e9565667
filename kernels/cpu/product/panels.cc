#include "kernels/cpu/product/panels.h"

#include "kernels/cpu/grain.h"
#include "scull/tensor.h"

namespace scull::cpu {

template <typename T>
Panels<T>::Panels(const MatrixView<T>& matrix, int64_t taps)
    : microkernel_(&Microkernel<T>::Get()),
      data_(matrix.data),
      rows_(matrix.rows * taps),
      columns_(matrix.columns),
      row_stride_(matrix.row_stride),
      vectors_(DivideRoundingUp(columns_, microkernel_->lanes)),
      count_(DivideRoundingUp(vectors_, microkernel_->panel_vectors)),
      narrow_(vectors_ / std::max<int64_t>(count_, 1)),
      wide_count_(vectors_ - narrow_ * count_) {}

template <typename T>
typename Panels<T>::Panel Panels<T>::operator[](int64_t index) const {
  // Widths are as even as can be, since a narrow panel is a slow one: 5 vectors make 3 and 2, not 4 and 1.
  const int64_t first = (index * narrow_ + std::min(index, wide_count_)) * microkernel_->lanes;
  const int64_t end = first + (narrow_ + (index < wide_count_ ? 1 : 0)) * microkernel_->lanes;
  const int64_t columns = std::min(end, columns_) - first;
  if (is_packed_) return {data_ + first * rows_ + first_row_ * (end - first), end - first, first, columns};
  return {data_ + first_row_ * row_stride_ + first, row_stride_, first, columns};
}

template <typename T>
void Panels<T>::Pack(CpuContext& cpu, const MatrixView<T>& matrix, T* packed) {
  constexpr int64_t kRowsAtOnce =
      32;  // They stay in the first-level cache until the last panel has its share.
  data_ = packed;
  is_packed_ = true;
  cpu.ParallelFor(rows_, GrainForBytes(columns_ * sizeof(T)), [&](const Part& part) {
    for (int64_t row = part.begin; row < part.end;) {
      const int64_t row_in_tap = row % matrix.rows;
      const int64_t rows = std::min({kRowsAtOnce, part.end - row, matrix.rows - row_in_tap});
      const T* source = matrix.Next(row / matrix.rows).data + row_in_tap * matrix.row_stride;
      for (int64_t index = 0; index < count_; ++index) {
        const Panel panel = (*this)[index];
        microkernel_->pack(source + panel.first_column * matrix.column_stride, matrix.row_stride,
                           matrix.column_stride, rows, panel.columns,
                           packed + (panel.data - packed) + row * panel.stride);
      }
      row += rows;
    }
  });
}

template <typename T>
Panels<T> Panels<T>::ForOneUse(CpuContext& cpu, const MatrixView<T>& matrix, int64_t taps,
                               int64_t left_rows) {
  Panels panels(matrix, taps);
  const bool has_near_rows = matrix.row_stride == matrix.columns || (taps == 1 && left_rows <= kRowUnit);
  const bool is_readable_in_place =
      matrix.column_stride == 1 && has_near_rows && matrix.columns % panels.microkernel_->lanes == 0;
  if (!is_readable_in_place || (left_rows > 2 * kRowUnit && panels.count_ > 1)) {
    panels.Pack(cpu, matrix, cpu.Scratch<T>(panels.PackedSize()));
  }
  return panels;
}

template <typename T>
std::pair<std::shared_ptr<Panels<T>>, T*> Panels<T>::Keep() const {
  const auto kept = std::make_shared<std::pair<Panels, Tensor>>(
      *this, Tensor::Uninitialized({DTypeOf<T>(), {PackedSize()}}));
  T* memory = kept->second.template data<T>();
  kept->first.data_ = memory;
  kept->first.is_packed_ = true;
  return {{kept, &kept->first}, memory};
}

template <typename T>
std::shared_ptr<const Panels<T>> Panels<T>::ForKeeping(const MatrixView<T>& matrix, int64_t taps) {
  const auto [panels, memory] = Panels(matrix, taps).Keep();
  CpuContext cpu(1);
  panels->Pack(cpu, matrix, memory);
  return panels;
}

template <typename T>
std::shared_ptr<const Panels<T>> Panels<T>::ForKeeping(int64_t rows, int64_t columns,
                                                       const std::function<void(const Panel&, T*)>& fill) {
  const auto [panels, memory] = Panels({nullptr, rows, columns}, 1).Keep();
  for (int64_t index = 0; index < panels->count(); ++index) {
    const Panel panel = (*panels)[index];
    fill(panel, memory + (panel.data - memory));
  }
  return panels;
}

template class Panels<float>;
template class Panels<double>;

}  // namespace scull::cpu
