#pragma once

#include "kernels/context_window.h"
#include "kernels/cuda/product.h"
#include "kernels/cuda/sequences.h"

namespace scull::cuda {

// For each step of a sequence_conv and each tap, a row of a matrix that has one for each step.
template <typename T>
class Windows {
 public:
  // The row that the tap reads. Outside the sequence that is one of `padding`, which has the rows of
  // PaddingData if that is trainable. If not, it has one row for all places, or is null for zeros.
  static Windows Reading(Stream& stream, const ContextWindow& window, const Sequences& sequences,
                         const Matrices<T>& matrix, const T* padding);
  // The row of the step whose tap reads this one, or zeros.
  static Windows Reversed(Stream& stream, const ContextWindow& window, const Sequences& sequences,
                          const Matrices<T>& matrix);

  // Lays the rows of each window side by side.
  Matrices<T> Gather(Stream& stream, T* to) const;
  // The rows have a part for each tap.
  // Adds up, for each window, the part of each row that belongs to its tap.
  void Sum(Stream& stream, T* to) const;

 private:
  Windows(const std::byte* const* rows, uint64_t address_bits, const Matrices<T>& matrix, int64_t taps)
      : rows_(rows), address_bits_(address_bits), steps_(matrix.rows), taps_(taps), width_(matrix.columns) {}

  const std::byte* const* rows_;  // On the device. Null stands for zeros.
  uint64_t address_bits_;
  int64_t steps_;
  int64_t taps_;
  int64_t width_;
};

}  // namespace scull::cuda
