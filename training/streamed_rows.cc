#include "training/streamed_rows.h"

#include "formats/mapped_file.h"
#include "framework/tensor_access.h"

namespace scull::internal {
namespace {

// A tensor's owner can be asked for a deleter of a given type, which so carries the source.
struct Holder {
  void operator()(void* /*nothing*/) const {}

  RowSource source;
};

}  // namespace

Tensor StreamedTensor(TensorType type, RowSource source) {
  Tensor tensor = TensorAccess::WithoutMemory(std::move(type));
  TensorAccess::SetOwner(tensor, std::shared_ptr<void>(nullptr, Holder{std::move(source)}));
  return tensor;
}

const RowSource* SourceOf(const Tensor& tensor) {
  const Holder* holder = std::get_deleter<Holder>(TensorAccess::OwnerOf(tensor));
  return holder == nullptr ? nullptr : &holder->source;
}

void ReadRows(const Tensor& tensor, std::span<const int64_t> rows, std::byte* to) {
  if (tensor.size() == 0) return;
  if (const RowSource* source = SourceOf(tensor)) return source->read(rows, to);
  const size_t row_bytes = tensor.byte_size() / tensor.shape()[0];
  for (size_t first = 0, next = 1; first < rows.size(); first = next++) {
    while (next < rows.size() && rows[next] == rows[next - 1] + 1) ++next;
    CopyBytes(tensor, rows[first] * row_bytes, (rows[next - 1] + 1) * row_bytes, to + first * row_bytes);
  }
  CheckFileIsUnchanged(tensor);
}

}  // namespace scull::internal
