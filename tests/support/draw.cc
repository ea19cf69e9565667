#include "tests/support/draw.h"

#include <cmath>

#include "framework/elements.h"

namespace scull::testing {

int Draw::Between(int64_t low, int64_t high) {
  return static_cast<int>(std::uniform_int_distribution<int64_t>(low, high)(generator_));
}

int Draw::Size(int64_t most) {
  if (Between(0, 39) == 0) return 0;
  return static_cast<int>(
      std::pow(static_cast<double>(most) + 1, std::uniform_real_distribution()(generator_)));
}

Shape Draw::Sizes(int rank, int64_t most) {
  std::vector<int64_t> sizes;
  while (std::ssize(sizes) < rank) {
    sizes.push_back(Size(most));
    most /= std::max<int64_t>(sizes.back(), 1);
  }
  std::ranges::shuffle(sizes, generator_);
  return Shape(sizes);
}

Lod Draw::Sequences(int64_t rows) {
  Lod::Offsets offsets{0, rows};
  for (int cuts = Size(rows + 1); cuts > 1; --cuts) offsets.push_back(Between(0, rows));
  std::ranges::sort(offsets);
  return {offsets};
}

Tensor Draw::Values(TensorType type, int low, int high) {
  Tensor tensor = Tensor::Uninitialized(std::move(type));
  if (tensor.dtype() == DType::kBool || tensor.dtype() == DType::kUInt8) low = 0;
  std::normal_distribution normal;
  const size_t size = SizeOf(tensor.dtype());
  for (int64_t i = 0; i < tensor.size(); ++i) {
    StoreNumber(IsFloat(tensor.dtype()) ? normal(generator_) : Between(low, high), tensor.dtype(),
                tensor.bytes() + i * size);
  }
  return tensor;
}

}  // namespace scull::testing
