#pragma once

#include <functional>
#include <span>
#include <string>

#include "scull/tensor.h"

// Tensors of a data set that are never in memory as a whole. Their rows are made as batches need them.
namespace scull::internal {

struct RowSource {
  std::string fingerprint;  // It stands for the elements, where a checkpoint or another rank is compared.
  std::function<void(std::span<const int64_t> rows, std::byte* to)> read;
};

// Only ReadRows may read its elements.
Tensor StreamedTensor(TensorType type, RowSource source);
// Null for any other tensor.
const RowSource* SourceOf(const Tensor& tensor);

// For tensors of all kinds.
void ReadRows(const Tensor& tensor, std::span<const int64_t> rows, std::byte* to);

}  // namespace scull::internal
