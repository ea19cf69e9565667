#include "kernels/cuda/sort/device_sorts.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>

#include "kernels/cuda/launch.h"

namespace scull::cuda {

template <typename Key>
void SortSegments(Stream& stream, KeyedRows<Key> from, KeyedRows<Key> to, int64_t rows, int64_t length) {
  int* offsets = stream.Scratch<int>(rows + 1);
  ForEach(stream, rows + 1, [=] __device__(int64_t row) { offsets[row] = static_cast<int>(row * length); });
  const OnOwnGpu gpu;
  size_t bytes = 0;
  const auto sort = [&](void* workspace) {
    Check(cub::DeviceSegmentedRadixSort::SortPairs(workspace, bytes, from.keys, to.keys, from.positions,
                                                   to.positions, static_cast<int>(rows * length),
                                                   static_cast<int>(rows), offsets, offsets + 1, 0,
                                                   8 * sizeof(Key), stream.stream()),
          "sorting");
  };
  sort(nullptr);  // This only sets `bytes`.
  sort(stream.Scratch<std::byte>(bytes));
}

template <typename Key>
void SortOneByOne(Stream& stream, KeyedRows<Key> from, KeyedRows<Key> to, int64_t rows, int64_t length) {
  const OnOwnGpu gpu;
  size_t bytes = 0;
  const auto sort = [&](void* workspace, KeyedRows<Key> row, KeyedRows<Key> sorted) {
    Check(cub::DeviceRadixSort::SortPairs(workspace, bytes, row.keys, sorted.keys, row.positions,
                                          sorted.positions, static_cast<uint32_t>(length), 0, 8 * sizeof(Key),
                                          stream.stream()),
          "sorting");
  };
  sort(nullptr, from, to);  // This only sets `bytes`.
  void* workspace = stream.Scratch<std::byte>(bytes);
  for (int64_t row = 0; row < rows; ++row) sort(workspace, from.From(row * length), to.From(row * length));
}

template void SortSegments(Stream&, KeyedRows<int32_t>, KeyedRows<int32_t>, int64_t, int64_t);
template void SortSegments(Stream&, KeyedRows<int64_t>, KeyedRows<int64_t>, int64_t, int64_t);
template void SortOneByOne(Stream&, KeyedRows<int32_t>, KeyedRows<int32_t>, int64_t, int64_t);
template void SortOneByOne(Stream&, KeyedRows<int64_t>, KeyedRows<int64_t>, int64_t, int64_t);

}  // namespace scull::cuda
