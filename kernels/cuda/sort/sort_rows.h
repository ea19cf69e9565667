#pragma once

#include <limits>

#include "kernels/cuda/launch.h"
#include "kernels/cuda/sort/cub_sorts.h"

namespace scull::cuda {

// Sorts key_of(row, position) within each row, keeping ties in order. The result lies in scratch memory.
template <typename Key, typename KeyOf>
KeyedRows<Key> SortRows(Stream& stream, int64_t rows, int64_t length, const KeyOf& key_of) {
  constexpr int64_t kMostKeysAtOnce = std::numeric_limits<int32_t>::max();
  constexpr int64_t kKeysWorthALaunch = 16384;
  constexpr int64_t kRowsThatFillTheGpu = 256;
  SCULL_CHECK(length <= std::numeric_limits<uint32_t>::max(),
              "on CUDA, fewer than 2^32 elements can be sorted together, but there are {}", length);
  const auto allocate = [&] {
    return KeyedRows<Key>{stream.Scratch<Key>(rows * length), stream.Scratch<uint32_t>(rows * length)};
  };
  const KeyedRows<Key> unsorted = allocate();
  ForEach(stream, rows * length, [=] __device__(int64_t i) {
    unsorted.keys[i] = key_of(i / length, i % length);
    unsorted.positions[i] = static_cast<uint32_t>(i % length);
  });
  if (length <= kLongestBlockSort) {
    SortInBlocks(stream, unsorted, rows, length);
    return unsorted;
  }
  const KeyedRows<Key> sorted = allocate();
  const int64_t rows_at_once = std::min(rows, kMostKeysAtOnce / length);
  if (rows_at_once < kRowsThatFillTheGpu && length >= kKeysWorthALaunch * (rows_at_once - 1)) {
    SortOneByOne(stream, unsorted, sorted, rows, length);
    return sorted;
  }
  for (int64_t row = 0; row < rows; row += rows_at_once) {
    SortSegments(stream, unsorted.From(row * length), sorted.From(row * length),
                 std::min(rows_at_once, rows - row), length);
  }
  return sorted;
}

}  // namespace scull::cuda
