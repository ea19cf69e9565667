#include "bindings/paddle/cpp/variable.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

namespace scull {

void PaddleVariable::Reshape(const Shape& shape) {
  CheckIsInput();
  shape_ = shape;
}

void PaddleVariable::SetLod(std::vector<Lod::Offsets> lod) {
  CheckIsInput();
  lod_ = std::move(lod);
}

std::byte* PaddleVariable::Allocate(DType dtype, Device device) {
  CheckIsInput();
  const size_t bytes = BytesFor(dtype);
  const bool is_aligned = !is_borrowed_ || dtype == memory_.dtype();
  if (bytes > memory_.byte_size() || device != memory_.device() || !is_aligned) {
    memory_ = Tensor::Uninitialized({DType::kUInt8, {static_cast<int64_t>(bytes)}}).To(device);
    is_borrowed_ = false;
  }
  dtype_ = dtype;
  return memory_.bytes();
}

void PaddleVariable::CopyFrom(const void* elements, DType dtype) {
  CheckIsInput();
  const size_t bytes = BytesFor(dtype);
  SCULL_CHECK(elements != nullptr || bytes == 0, "the pointer to its elements is null");
  // Memory that was shared may be constant, or gone.
  if (std::exchange(is_borrowed_, false)) {
    memory_ = {};
    dtype_ = DType::kUnknown;
  }
  std::copy_n(static_cast<const std::byte*>(elements), bytes, Allocate(dtype, Device::kCpu));
}

void PaddleVariable::Share(const void* elements, const TensorType& type, Device device) {
  SCULL_CHECK(role_ == Role::kInput || device == Device::kCpu,
              "scull writes outputs only to the CPU's memory");
  SCULL_CHECK(elements != nullptr || type.shape.Count() == 0, "the pointer to its elements is null");
  memory_ = Tensor::Wrap(type, const_cast<void*>(elements), nullptr, device);
  is_borrowed_ = is_pinned_ = true;
  shape_ = type.shape;
  dtype_ = type.dtype;
  lod_.clear();
}

void PaddleVariable::Receive(Tensor result) {
  shape_ = result.shape();
  dtype_ = result.dtype();
  lod_.resize(result.lod().levels());
  for (int level = 0; level < result.lod().levels(); ++level) lod_[level] = result.lod()[level];
  if (is_pinned_ && result.dtype() == memory_.dtype() && result.byte_size() <= memory_.byte_size()) {
    std::copy_n(result.bytes(), result.byte_size(), memory_.bytes());
  } else {
    memory_ = std::move(result);
    is_borrowed_ = is_pinned_ = false;
  }
}

void PaddleVariable::Forget() {
  shape_.reset();
  dtype_ = DType::kUnknown;
  lod_.clear();
}

Tensor PaddleVariable::Value() { return Elements(dtype_).WithLod(Lod(lod_)); }

Tensor PaddleVariable::Elements(DType dtype) {
  SCULL_CHECK(shape_ && dtype_ != DType::kUnknown, "it has no elements, as {}",
              role_ == Role::kInput ? "none were given" : "there was no run, or the last one failed");
  SCULL_CHECK(dtype == dtype_, "it holds {}, but was read as {}", dtype_, dtype);
  SCULL_CHECK(BytesFor(dtype) <= memory_.byte_size(),
              "it was reshaped to {}, but not given that many elements", *shape_);
  return Tensor::Wrap({dtype, *shape_}, memory_.bytes(), nullptr, memory_.device());
}

size_t PaddleVariable::BytesFor(DType dtype) const {
  if (!shape_) Fail("it has no shape; call Reshape first");
  SCULL_CHECK(std::ranges::none_of(*shape_, [](int64_t size) { return size < 0; }),
              "its shape {} has a negative size", *shape_);
  const size_t count = shape_->Count();
  SCULL_CHECK(count <= std::numeric_limits<int64_t>::max() / SizeOf(dtype), "its shape {} is too large",
              *shape_);
  return count * SizeOf(dtype);
}

void PaddleVariable::CheckIsInput() const { SCULL_CHECK(role_ == Role::kInput, "only a run can set it"); }

}  // namespace scull
