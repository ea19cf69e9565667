#include "scull/tensor.h"

#include <cstring>

#include "framework/buffer.h"
#include "framework/device_stream.h"
#include "framework/tensor_access.h"

namespace scull {

using internal::TensorAccess;

void TensorAccess::SetType(Tensor& tensor, TensorType type) {
  const int64_t size = type.shape.Count();
  int64_t bytes = 0;
  SCULL_CHECK(!__builtin_mul_overflow(std::max<int64_t>(size, 0), SizeOf(type.dtype), &bytes),
              "the byte count of {} overflows 64 bits", type);
  tensor.size_ = size;
  tensor.byte_size_ = type.is_array ? 0 : bytes;
  tensor.type_ = std::move(type);
}

std::string ToString(const TensorType& type) {
  if (!type.known()) return "of unknown type";
  std::string text = Format("{}{} {}", type.is_array ? "an array of " : "", type.dtype, type.shape);
  if (type.lod.empty()) return text;
  if (type.lod.back().empty()) return Format("{} lod_level {}", text, type.lod.levels());
  const size_t sequences = type.lod.back().size() - 1;
  text += Format(" in {} sequence{}", sequences, sequences == 1 ? "" : "s");
  return type.lod.levels() == 1 ? text : Format("{} ({} LoD levels)", text, type.lod.levels());
}

Tensor Tensor::Wrap(TensorType type, void* elements, std::shared_ptr<void> owner, Device device) {
  SCULL_CHECK(type.known(), "a tensor needs a dtype");
  SCULL_CHECK(type.shape.Count() >= 0, "shape {} has a negative size", type.shape);
  if (!type.lod.empty()) {
    SCULL_CHECK(type.shape.rank() > 0, "a tensor of rank 0 has no rows, so it cannot have a LoD");
    SCULL_CHECK(!type.lod.back().empty(), "the LoD has no offsets");
    SCULL_CHECK(type.lod.back().back() == type.shape[0], "the LoD ends at offset {}, but there are {} rows",
                type.lod.back().back(), type.shape[0]);
  }
  Tensor tensor = TensorAccess::WithoutMemory(std::move(type));
  tensor.elements_ = static_cast<std::byte*>(elements);
  tensor.owner_ = std::move(owner);
  tensor.device_ = device;
  return tensor;
}

Tensor Tensor::Uninitialized(TensorType type) {
  const auto buffer = std::make_shared<internal::Buffer>();
  Tensor tensor = Wrap(std::move(type), nullptr, buffer);
  TensorAccess::SetMemory(tensor, buffer->Reserve(tensor.byte_size_));
  return tensor;
}

Tensor Tensor::Zeros(TensorType type) {
  Tensor tensor = Uninitialized(std::move(type));
  std::memset(tensor.elements_, 0, tensor.byte_size_);
  return tensor;
}

Tensor Tensor::WithLod(Lod lod) const {
  return Wrap({dtype(), shape(), std::move(lod)}, elements_, owner_, device_);
}

Tensor Tensor::To(Device device) const {
  if (device == device_ || !type_.known()) return *this;
  const auto stream = internal::OpenDeviceStream({.is_per_thread = true});
  const auto buffer = std::make_shared<internal::Buffer>(device == Device::kCuda ? stream : nullptr);
  Tensor copy = Wrap(type_, buffer->Reserve(byte_size_), buffer, device);
  stream->Copy(copy.elements_, device, elements_, device_, byte_size_);
  stream->Synchronize();
  return copy;
}

}  // namespace scull
