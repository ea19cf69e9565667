#include <algorithm>
#include <utility>

#include "bindings/paddle/cpp/data_types.h"
#include "bindings/paddle/cpp/variable.h"
#include "paddle_tensor.h"

namespace paddle_infer {
namespace {

using scull::Device;
using scull::FromPaddle;

Device DeviceAt(PlaceType place) {
  SCULL_CHECK(place == PlaceType::kCPU || place == PlaceType::kGPU,
              "the place must be kCPU or kGPU, not number {}", static_cast<int>(place));
  return place == PlaceType::kCPU ? Device::kCpu : Device::kCuda;
}

scull::Shape ShapeOf(const std::vector<int>& sizes) {
  return scull::Shape(std::vector<int64_t>(sizes.begin(), sizes.end()));
}

int AsInt(int64_t size) {
  SCULL_CHECK(std::in_range<int>(size), "the size {} is too large for the int that this API has for it",
              size);
  return static_cast<int>(size);
}

template <typename To, typename From>
std::vector<std::vector<To>> ConvertLod(const std::vector<std::vector<From>>& lod) {
  std::vector<std::vector<To>> levels;
  levels.reserve(lod.size());
  for (const std::vector<From>& level : lod) levels.emplace_back(level.begin(), level.end());
  return levels;
}

}  // namespace

int GetNumBytesOfDataType(DataType type) { return static_cast<int>(SizeOf(FromPaddle(type))); }

void Tensor::Reshape(const std::vector<int>& shape) {
  variable_->Naming([&] { variable_->Reshape(ShapeOf(shape)); });
}

void Tensor::SetLoD(const std::vector<std::vector<size_t>>& lod) {
  variable_->Naming([&] { variable_->SetLod(ConvertLod<int64_t>(lod)); });
}

void Tensor::CopyFrom(const void* elements, DataType type) {
  variable_->Naming([&] { variable_->CopyFrom(elements, FromPaddle(type)); });
}

void* Tensor::Allocate(DataType type, PlaceType where) {
  return variable_->Naming([&] { return variable_->Allocate(FromPaddle(type), DeviceAt(where)); });
}

void Tensor::Share(const void* elements, DataType type, const std::vector<int>& shape, PlaceType where,
                   DataLayout layout) {
  variable_->Naming([&] {
    SCULL_CHECK(layout == DataLayout::kNCHW, "the layout must be kNCHW");
    variable_->Share(elements, {FromPaddle(type), ShapeOf(shape)}, DeviceAt(where));
  });
}

void Tensor::CopyTo(void* elements, DataType type) const {
  variable_->Naming([&] {
    const scull::Tensor value = variable_->Elements(FromPaddle(type)).To(Device::kCpu);
    SCULL_CHECK(elements != nullptr || value.size() == 0, "the pointer to copy it to is null");
    std::copy_n(value.bytes(), value.byte_size(), static_cast<std::byte*>(elements));
  });
}

void* Tensor::Expose(DataType type, PlaceType* where, int* count) const {
  return variable_->Naming([&] {
    scull::Tensor value = variable_->Elements(FromPaddle(type));
    if (count != nullptr) *count = AsInt(value.size());
    if (where != nullptr) *where = place();
    variable_->Pin();
    return value.bytes();
  });
}

const std::string& Tensor::name() const { return variable_->name(); }

std::vector<int> Tensor::shape() const {
  std::vector<int> sizes;
  for (const int64_t size : variable_->shape().value_or(scull::Shape{0})) sizes.push_back(AsInt(size));
  return sizes;
}

std::vector<std::vector<size_t>> Tensor::lod() const { return ConvertLod<size_t>(variable_->lod()); }

DataType Tensor::type() const { return scull::ToPaddle(variable_->dtype()); }

PlaceType Tensor::place() const {
  return variable_->device() == Device::kCpu ? PlaceType::kCPU : PlaceType::kGPU;
}

}  // namespace paddle_infer
