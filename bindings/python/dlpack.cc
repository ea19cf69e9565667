// Tensors that share their memory with another library. scull/_dlpack.py speaks the protocol around this.
#include <algorithm>
#include <cstdint>
#include <memory>
#include <tuple>
#include <vector>

#include "dtype_kinds.h"
#include "framework/device_stream.h"
#include "module.h"

namespace scull::python {
namespace {

using Array = nb::ndarray<nb::ro>;

// How a DLManagedTensorVersioned begins. nanobind neither checks the version nor shows the flags.
struct VersionedHead {
  uint32_t major;
  uint32_t minor;
  void* manager;
  void (*deleter)(VersionedHead*);
  uint64_t flags;
};

constexpr uint64_t kReadOnly = 1;
constexpr uint64_t kIsCopied = 2;

// Null for anything but a versioned capsule that nobody has taken yet.
VersionedHead* HeadOf(nb::handle capsule) {
  constexpr const char* kName = "dltensor_versioned";
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return nullptr;
  return static_cast<VersionedHead*>(PyCapsule_GetPointer(capsule.ptr(), kName));
}

nb::dlpack::dtype ToDLPack(DType dtype) {
  const Kind kind = std::ranges::find(kKinds, dtype, &DTypeKind::dtype)->kind;
  return {static_cast<uint8_t>(kind), static_cast<uint8_t>(8 * SizeOf(dtype)), 1};
}

DType FindDType(const Array& array) {
  for (const DTypeKind& entry : kKinds) {
    if (ToDLPack(entry.dtype) == array.dtype()) return entry.dtype;
  }
  Fail("DLPack's type {} of {} bits and {} lanes is not supported", array.dtype().code, array.dtype().bits,
       array.dtype().lanes);
}

Device FindDevice(const Array& array) {
  const int type = array.device_type();
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return Device::kCpu;
  SCULL_CHECK(type == nb::device::cuda::value && array.device_id() == internal::ChosenGpu(),
              "a tensor must lie on the CPU or scull's GPU, not on device {} of DLPack's type {}",
              array.device_id(), type);
  return Device::kCuda;
}

bool IsUsableInPlace(const Array& array) {
  int64_t stride = 1;
  for (size_t axis = array.ndim(); axis-- > 0; stride *= array.shape(axis)) {
    if (array.shape(axis) > 1 && array.stride(axis) != stride) return false;
  }
  const size_t alignment = std::min(array.itemsize(), alignof(double));
  return reinterpret_cast<uintptr_t>(array.data()) % alignment == 0;
}

std::byte* Gather(const Array& array, size_t axis, const std::byte* from, std::byte* to) {
  const auto size = static_cast<int64_t>(array.itemsize());
  if (axis == array.ndim()) return std::copy_n(from, size, to);
  const auto count = static_cast<int64_t>(array.shape(axis));
  if (axis + 1 == array.ndim() && array.stride(axis) == 1) return std::copy_n(from, count * size, to);
  for (int64_t i = 0; i < count; ++i) to = Gather(array, axis + 1, from + i * array.stride(axis) * size, to);
  return to;
}

// The library never writes to a tensor that it is given, and the array takes the GIL to release itself.
Tensor ToTensor(const Array& array) {
  const TensorType type{FindDType(array), Shape(std::span(array.shape_ptr(), array.ndim()))};
  const Device device = FindDevice(array);
  if (array.size() == 0) return Tensor::Uninitialized(type);
  if (IsUsableInPlace(array))
    return Tensor::Wrap(type, const_cast<void*>(array.data()), std::make_shared<Array>(array), device);
  SCULL_CHECK(device == Device::kCpu, "a tensor on the GPU must be contiguous and aligned");
  Tensor copy = Tensor::Uninitialized(type);
  Gather(array, 0, static_cast<const std::byte*>(array.data()), copy.bytes());
  return copy;
}

// Takes a capsule or a NumPy array. Also returns whether a capsule says that it is read-only.
std::tuple<Tensor, bool> Borrow(nb::handle source) {
  const VersionedHead* head = HeadOf(source);
  SCULL_CHECK(head == nullptr || head->major == 1, "DLPack {}.{} is not supported", head->major, head->minor);
  const bool is_read_only = head != nullptr && (head->flags & kReadOnly) != 0;
  Array array;
  if (!nb::try_cast(source, array))
    throw nb::value_error("the capsule holds no DLPack tensor, or has been used already");
  return {ToTensor(array), is_read_only};
}

// The flags are for a versioned capsule. The other kind has no room for them.
nb::object Lend(Tensor& tensor, bool is_versioned, bool is_read_only, bool is_copied) {
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  const int device = tensor.device() == Device::kCpu ? nb::device::cpu::value : nb::device::cuda::value;
  nb::ndarray<nb::array_api> array(tensor.bytes(), shape.size(), shape.data(), nb::find(tensor), nullptr,
                                   ToDLPack(tensor.dtype()), device,
                                   tensor.device() == Device::kCpu ? 0 : internal::ChosenGpu());
  const nb::tuple version = nb::make_tuple(is_versioned ? 1 : 0, 0);
  nb::object capsule = array.cast().attr("__dlpack__")(nb::arg("max_version") = version);
  if (VersionedHead* head = HeadOf(capsule))
    head->flags = (is_read_only ? kReadOnly : 0) | (is_copied ? kIsCopied : 0);
  return capsule;
}

// A producer on the GPU makes the consumer's stream wait for the tensor's elements.
struct Stream {
  std::shared_ptr<internal::DeviceStream> queue = internal::OpenDeviceStream();
};

}  // namespace

void BindDLPack(nb::module_& module) {
  module.def("borrow", Borrow).def("lend", Lend);
  nb::class_<Stream>(module, "Stream")
      .def(nb::init())
      .def_prop_ro("address",
                   [](const Stream& self) { return reinterpret_cast<uintptr_t>(self.queue->stream()); })
      .def("wait", [](const Stream& self) { RunWithoutGil([&] { self.queue->Synchronize(); }); });
}

}  // namespace scull::python
