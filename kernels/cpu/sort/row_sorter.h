#pragma once

#include <cstdint>

#include "kernels/cpu/sort/key_scans.h"
#include "kernels/cpu/sort/operands.h"
#include "scull/cpu_context.h"

namespace scull::cpu::sort {

// Sorts contiguous rows, stably. Networks and buckets both order values by a digit of their keys; whatever
// they leave together is then sorted again on a finer scale. Each round uses up a digit of the keys or
// divides the count many times over, so there are few rounds on any input.
template <typename T>
class RowSorter {
 public:
  explicit RowSorter(bool descending) : descending_(descending) {}

  // Sorts each row of a [rows, length] matrix.
  void SortRows(CpuContext& cpu, const T* values, int64_t rows, int64_t length, Target<T> to) const;

 private:
  // Several rows must fit one network together.
  void Sort(CpuContext& cpu, Source<T> from, int64_t rows, int64_t length, Target<T> to) const;

  void SortInPlace(CpuContext& cpu, Target<T> run, int64_t count) const;
  void SortByInsertion(Target<T> run, int64_t count) const;
  void SortByNetwork(CpuContext& cpu, Source<T> from, int rows, int length, Target<T> to) const;
  void SortByBuckets(CpuContext& cpu, Source<T> from, int64_t count, Target<T> to) const;
  bool InOrder(CpuContext& cpu, const T* values, int64_t count) const;

  bool descending_;
  const KeyScans<T>& scans_ = KeyScans<T>::ForThisCpu();
};

}  // namespace scull::cpu::sort
