#pragma once

#include <functional>
#include <memory>

#include "kernels/cpu/product/matrix_view.h"
#include "kernels/cpu/product/microkernel.h"
#include "scull/cpu_context.h"

namespace scull::cpu {

// The right operand of a product, cut into panels as wide as a register tile. It does not own its elements.
// The operand may be a stack of `taps` matrices that follow one another in memory, each given like the first.
template <typename T>
class Panels {
 public:
  struct Panel {
    const T* data;
    int64_t stride;
    int64_t first_column;
    int64_t columns;
  };

  // For a product with that many rows. Packs into scratch memory, unless there are too few to repay that.
  static Panels ForOneUse(CpuContext& cpu, const MatrixView<T>& matrix, int64_t taps, int64_t left_rows);
  // Packs into memory that the result keeps alive.
  static std::shared_ptr<const Panels> ForKeeping(const MatrixView<T>& matrix, int64_t taps);
  // The same, where fill(panel, its elements) writes all rows of a panel, with zeros behind its columns.
  static std::shared_ptr<const Panels> ForKeeping(int64_t rows, int64_t columns,
                                                  const std::function<void(const Panel&, T*)>& fill);

  const Microkernel<T>& microkernel() const { return *microkernel_; }
  int64_t columns() const { return columns_; }
  int64_t count() const { return count_; }
  bool is_packed() const { return is_packed_; }
  Panel operator[](int64_t index) const;
  // Without the rows in front of this one.
  Panels FromRow(int64_t row) const {
    Panels rest = *this;
    rest.first_row_ += row;
    return rest;
  }

 private:
  Panels(const MatrixView<T>& matrix, int64_t taps);

  // A copy that owns memory for the packed elements, and that memory.
  std::pair<std::shared_ptr<Panels>, T*> Keep() const;
  int64_t PackedSize() const { return rows_ * vectors_ * microkernel_->lanes; }
  void Pack(CpuContext& cpu, const MatrixView<T>& matrix, T* packed);

  const Microkernel<T>* microkernel_;  // The layout suits this one only.
  const T* data_;
  int64_t rows_;
  int64_t columns_;
  int64_t row_stride_;  // Unless it is packed.
  int64_t vectors_;
  int64_t count_;
  int64_t narrow_;  // The vectors of a panel. The first few have one more.
  int64_t wide_count_;
  int64_t first_row_ = 0;
  bool is_packed_ = false;
};

}  // namespace scull::cpu
