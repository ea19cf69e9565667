#pragma once

#include "kernels/cuda/runtime/stream.h"

// CUB's stable radix sorts, each of `rows` rows of `length` keys with their positions.
namespace scull::cuda {

template <typename Key>
struct KeyedRows {
  KeyedRows From(int64_t element) const { return {keys + element, positions + element}; }

  Key* keys;
  uint32_t* positions;
};

inline constexpr int64_t kLongestBlockSort = 4096;

// A block of threads sorts each row in shared memory, in place.
template <typename Key>
void SortInBlocks(Stream& stream, KeyedRows<Key> in_place, int64_t rows, int64_t length);

// A block of threads sorts each row through device memory. There are fewer than 2³¹ keys.
template <typename Key>
void SortSegments(Stream& stream, KeyedRows<Key> from, KeyedRows<Key> to, int64_t rows, int64_t length);

// The whole GPU sorts one row after the other.
template <typename Key>
void SortOneByOne(Stream& stream, KeyedRows<Key> from, KeyedRows<Key> to, int64_t rows, int64_t length);

#define SCULL_INSTANTIATE_CUB_SORTS(Key)                                                 \
  template void SortInBlocks(Stream&, KeyedRows<Key>, int64_t, int64_t);                 \
  template void SortSegments(Stream&, KeyedRows<Key>, KeyedRows<Key>, int64_t, int64_t); \
  template void SortOneByOne(Stream&, KeyedRows<Key>, KeyedRows<Key>, int64_t, int64_t);

}  // namespace scull::cuda
