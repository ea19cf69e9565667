#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "scull/device.h"
#include "scull/dtype.h"
#include "scull/error.h"
#include "scull/lod.h"
#include "scull/shape.h"

namespace scull {

namespace internal {
struct TensorAccess;
}  // namespace internal

// Everything about a tensor but its elements. Before a run, sizes may be kUnknownSize and the LoD has no
// offsets; a dtype of kUnknown means that nothing is known, not even the rank.
struct TensorType {
  DType dtype = DType::kUnknown;
  Shape shape{};
  Lod lod{};
  // A tensor array, which lives only within a program. Its length is the first size. Before a run, the others
  // are those that its entries have in common.
  bool is_array = false;

  bool known() const { return dtype != DType::kUnknown; }
  bool operator==(const TensorType&) const = default;
};

std::string ToString(const TensorType& type);

// A row-major array with an optional LoD. Copies share their elements.
class Tensor {
 public:
  Tensor() = default;

  // These throw Error if a size is negative or the LoD does not end at the number of rows.
  static Tensor Uninitialized(TensorType type);
  static Tensor Zeros(TensorType type);
  // Uses the caller's memory, which must be aligned for the dtype and outlive the tensor and its copies.
  // They keep `owner` alive, which is one way to see to that.
  static Tensor Wrap(TensorType type, void* elements, std::shared_ptr<void> owner = nullptr,
                     Device device = Device::kCpu);
  template <typename T>
  static Tensor From(const std::vector<T>& elements, const Shape& shape, Lod lod = {}) {
    Tensor tensor = Uninitialized({DTypeOf<T>(), shape, std::move(lod)});
    SCULL_CHECK(std::ssize(elements) == tensor.size(), "{} elements do not fill shape {}", elements.size(),
                shape);
    std::copy(elements.begin(), elements.end(), tensor.data<T>());
    return tensor;
  }

  // The same elements, grouped another way.
  Tensor WithLod(Lod lod) const;
  // The tensor itself if it lies on that device, or else a copy there.
  Tensor To(Device device) const;

  Device device() const { return device_; }
  const TensorType& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  const Shape& shape() const { return type_.shape; }
  const Lod& lod() const { return type_.lod; }
  int rank() const { return type_.shape.rank(); }
  int64_t size() const { return size_; }
  size_t byte_size() const { return byte_size_; }

  // These pointers are the device's.
  const std::byte* bytes() const { return elements_; }
  std::byte* bytes() { return elements_; }

  // Throws Error unless T is the dtype.
  template <typename T>
  const T* data() const {
    SCULL_CHECK(dtype() == DTypeOf<T>(), "a tensor of {} was read as {}", dtype(), DTypeOf<T>());
    return reinterpret_cast<const T*>(elements_);
  }
  template <typename T>
  T* data() {
    return const_cast<T*>(static_cast<const Tensor*>(this)->data<T>());
  }
  template <typename T>
  std::vector<T> ToVector() const {
    const Tensor on_host = To(Device::kCpu);
    return std::vector<T>(on_host.data<T>(), on_host.data<T>() + size_);
  }

 private:
  friend struct internal::TensorAccess;

  std::byte* elements_ = nullptr;
  int64_t size_ = 0;
  size_t byte_size_ = 0;
  TensorType type_;
  std::shared_ptr<void> owner_;
  Device device_ = Device::kCpu;
};

using TensorMap = std::map<std::string, Tensor, std::less<>>;

}  // namespace scull
