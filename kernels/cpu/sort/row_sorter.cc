#include "kernels/cpu/sort/row_sorter.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <span>

#include "kernels/cpu/sort/buckets.h"
#include "kernels/cpu/sort/network.h"

namespace scull::cpu::sort {
namespace {

constexpr int64_t kMaxInsertionLength = 12;
constexpr int64_t kMaxBatchedLength = kMaxWords / kRowsSideBySide;
// In a longer row, positions would leave so few bits for digits that many would tie.
constexpr int64_t kMaxNetworkLength = 4096;
// Enough values to pay for a batch's calls, and few enough to fetch their output lines during the sort.
constexpr int kBatchSize = 256;

int64_t RowsPerBatch(int64_t length) {
  // Half a batch still fills the narrower vectors.
  if (length > kMaxBatchedLength) return length <= 2 * kMaxBatchedLength ? kRowsSideBySide / 2 : 1;
  return std::max<int64_t>(kBatchSize / length / kRowsSideBySide, 1) * kRowsSideBySide;
}

template <typename T>
void PrefetchForWriting(T* array, int count) {
  constexpr int kPerCacheLine = 64 / sizeof(T);
  for (int i = 0; i < count; i += kPerCacheLine) __builtin_prefetch(array + i, /*rw=*/1);
}

template <typename T>
void Copy(CpuContext& cpu, Source<T> from, int64_t count, Target<T> to) {
  cpu.ParallelFor(count, kGrain, [=](const Part& part) {
    std::copy(from.values + part.begin, from.values + part.end, to.values + part.begin);
    if (from.indices) {
      std::copy(from.indices + part.begin, from.indices + part.end, to.indices + part.begin);
    } else {
      std::iota(to.indices + part.begin, to.indices + part.end, part.begin);
    }
  });
}

}  // namespace

template <typename T>
void RowSorter<T>::SortRows(CpuContext& cpu, const T* values, int64_t rows, int64_t length,
                            Target<T> to) const {
  const int64_t batch = RowsPerBatch(length);
  for (int64_t row = 0; row < rows;) {
    const int64_t start = row * length;
    if (length > kMaxInsertionLength && InOrder(cpu, values + start, length)) {
      Copy(cpu, {values + start}, length, to + start);
      ++row;
    } else {
      const int64_t taken = std::min(batch, rows - row);
      // The next batch's values arrive while this one is sorted.
      const int64_t next = start + taken * length;
      for (int64_t i = next; i < std::min(next + kBatchSize, rows * length); i += 64 / sizeof(T))
        __builtin_prefetch(values + i, 0, /*locality=*/2);
      Sort(cpu, {values + start}, taken, length, to + start);
      row += taken;
    }
  }
}

template <typename T>
void RowSorter<T>::Sort(CpuContext& cpu, Source<T> from, int64_t rows, int64_t length, Target<T> to) const {
  if (length <= kMaxNetworkLength) {
    SortByNetwork(cpu, from, static_cast<int>(rows), static_cast<int>(length), to);
  } else {
    SortByBuckets(cpu, from, length, to);
  }
}

template <typename T>
void RowSorter<T>::SortInPlace(CpuContext& cpu, Target<T> run, int64_t count) const {
  if (count <= kMaxInsertionLength) return SortByInsertion(run, count);
  if (InOrder(cpu, run.values, count)) return;
  const CpuContext::ScratchScope scope(cpu);
  // Asking for the same room each time keeps scratch memory from growing as the data changes.
  const int64_t room = std::max(count, kMaxNetworkLength);
  const Target<T> copy{cpu.Scratch<T>(room), cpu.Scratch<int64_t>(room)};
  Copy(cpu, {run.values, run.indices}, count, copy);
  Sort(cpu, {copy.values, copy.indices}, 1, count, run);
}

template <typename T>
void RowSorter<T>::SortByInsertion(Target<T> run, int64_t count) const {
  for (int64_t next = 1; next < count; ++next) {
    const T value = run.values[next];
    const int64_t index = run.indices[next];
    const SortKey<T> key = ToSortKey(value, descending_);
    int64_t place = next;
    for (; place > 0 && key < ToSortKey(run.values[place - 1], descending_); --place) {
      run.values[place] = run.values[place - 1];
      run.indices[place] = run.indices[place - 1];
    }
    run.values[place] = value;
    run.indices[place] = index;
  }
}

template <typename T>
bool RowSorter<T>::InOrder(CpuContext& cpu, const T* values, int64_t count) const {
  // Most rows fail at once, which needs no threads.
  if (!scans_.in_order(values, std::min(count, kGrain), descending_)) return false;
  std::atomic<bool> in_order = true;
  cpu.ParallelFor(count - kGrain, kGrain, [&](const Part& part) {
    const T* previous = values + kGrain + part.begin - 1;
    if (!scans_.in_order(previous, part.end - part.begin + 1, descending_)) in_order = false;
  });
  return in_order;
}

template <typename T>
void RowSorter<T>::SortByNetwork(CpuContext& cpu, Source<T> from, int rows, int length, Target<T> to) const {
  const CpuContext::ScratchScope scope(cpu);
  const int count = rows * length;
  const int position_bits = PositionBits(length);
  const DigitScale<T> scale(scans_.find_range(from.values, count, descending_), 32 - position_bits);
  auto* digits = cpu.Scratch<uint32_t>(kWordCapacity);
  auto* words = cpu.Scratch<uint32_t>(kWordCapacity);
  PrefetchForWriting(to.values, std::min(count, kBatchSize));
  scans_.to_digits(from.values, count, descending_, scale, digits);
  PrefetchForWriting(to.indices, std::min(count, kBatchSize));
  SortDigits(digits, rows, length, words);

  scans_.arrange(from, words, rows, length, to);
  if (scale.exact()) return;

  // Values that share a digit are still in their first order, whatever their keys.
  for (Run ties{0, 0}; (ties = FindTies(words, rows, length, ties.end)).begin < count;) {
    SortInPlace(cpu, to + ties.begin, ties.end - ties.begin);
  }
}

template <typename T>
void RowSorter<T>::SortByBuckets(CpuContext& cpu, Source<T> from, int64_t count, Target<T> to) const {
  const CpuContext::ScratchScope scope(cpu);
  const std::span<const int64_t> bounds = DealIntoBuckets(cpu, from, count, descending_, to);

  // Threads take whole buckets, but share any that would keep the others waiting.
  const auto buckets = std::ssize(bounds) - 1;
  const int64_t max_unshared = std::max(count / (2 * cpu.threads()), 2 * kGrain);
  cpu.ParallelFor(buckets, /*grain=*/2, [&](const Part& part) {
    for (int64_t bucket = part.begin; bucket < part.end; ++bucket) {
      const int64_t size = bounds[bucket + 1] - bounds[bucket];
      if (size <= max_unshared) SortInPlace(part.cpu, to + bounds[bucket], size);
    }
  });
  for (int64_t bucket = 0; bucket < buckets; ++bucket) {
    const int64_t size = bounds[bucket + 1] - bounds[bucket];
    if (size > max_unshared) SortInPlace(cpu, to + bounds[bucket], size);
  }
}

template class RowSorter<float>;
template class RowSorter<double>;
template class RowSorter<int32_t>;
template class RowSorter<int64_t>;

}  // namespace scull::cpu::sort
