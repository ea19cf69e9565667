#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "module.h"
#include "scull/tensor_io.h"

namespace scull::python {
namespace {

using Array = nb::ndarray<nb::ro>;
using Kind = nb::dlpack::dtype_code;

struct DTypeKind {
  DType dtype;
  Kind kind;
};

constexpr auto kKinds = std::to_array<DTypeKind>({
    {DType::kBool, Kind::Bool},
    {DType::kInt8, Kind::Int},
    {DType::kInt16, Kind::Int},
    {DType::kInt32, Kind::Int},
    {DType::kInt64, Kind::Int},
    {DType::kUInt8, Kind::UInt},
    {DType::kUInt16, Kind::UInt},
    {DType::kUInt32, Kind::UInt},
    {DType::kUInt64, Kind::UInt},
    {DType::kFloat16, Kind::Float},
    {DType::kFloat32, Kind::Float},
    {DType::kFloat64, Kind::Float},
    {DType::kBFloat16, Kind::Bfloat},
    {DType::kComplex64, Kind::Complex},
    {DType::kComplex128, Kind::Complex},
});

nb::dlpack::dtype ToDLPack(DType dtype) {
  const Kind kind = std::ranges::find(kKinds, dtype, &DTypeKind::dtype)->kind;
  return {static_cast<uint8_t>(kind), static_cast<uint8_t>(8 * SizeOf(dtype)), 1};
}

DType FindDType(const Array& array) {
  for (const DTypeKind& entry : kKinds) {
    if (ToDLPack(entry.dtype) == array.dtype()) return entry.dtype;
  }
  Fail("DLPack's type {} of {} bits is not supported", array.dtype().code, array.dtype().bits);
}

Device FindDevice(const Array& array) {
  const int type = array.device_type();
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return Device::kCpu;
  SCULL_CHECK(type == nb::device::cuda::value && array.device_id() == 0,
              "a tensor must lie on the CPU or the first CUDA device, not on device {} of DLPack's type {}",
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
Tensor Borrow(const Array& array) {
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

nb::object Lend(Tensor& tensor) {
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  const int device = tensor.device() == Device::kCpu ? nb::device::cpu::value : nb::device::cuda::value;
  nb::ndarray<> array(tensor.bytes(), shape.size(), shape.data(), nb::find(tensor), nullptr,
                      ToDLPack(tensor.dtype()), device);
  return array.cast();
}

std::vector<Lod::Offsets> ListLevels(const Tensor& tensor) {
  std::vector<Lod::Offsets> levels(tensor.lod().levels());
  for (int level = 0; level < std::ssize(levels); ++level) levels[level] = tensor.lod()[level];
  return levels;
}

template <TensorMap (*kLoad)(const std::filesystem::path&)>
TensorMap Load(const std::filesystem::path& path) {
  return WithoutGil([&] { return kLoad(path); });
}

template <void (*kSave)(const TensorMap&, const std::filesystem::path&)>
void Save(const TensorMap& tensors, const std::filesystem::path& path) {
  RunWithoutGil([&] { kSave(tensors, path); });
}

}  // namespace

void BindTensors(nb::module_& module) {
  nb::enum_<Device>(module, "Device").value("cpu", Device::kCpu).value("cuda", Device::kCuda);
  nb::enum_<DType> dtypes(module, "DType");
  for (const DTypeKind& entry : kKinds) dtypes.value(ToString(entry.dtype).c_str(), entry.dtype);

  nb::class_<Tensor>(module, "Tensor")
      .def_prop_ro("dtype", &Tensor::dtype)
      .def_prop_ro("device", &Tensor::device)
      .def_prop_ro("shape",
                   [](const Tensor& self) { return std::vector(self.shape().begin(), self.shape().end()); })
      .def_prop_ro("lod", ListLevels)
      .def_prop_ro("address", [](const Tensor& self) { return reinterpret_cast<uintptr_t>(self.bytes()); })
      .def("with_lod", [](const Tensor& self,
                          std::vector<Lod::Offsets> lod) { return self.WithLod(Lod(std::move(lod))); })
      .def("to",
           [](const Tensor& self, Device device) { return WithoutGil([&] { return self.To(device); }); })
      .def("to_dlpack", Lend)
      .def("__str__", [](const Tensor& self) { return ToString(self.type()); });

  module.def("borrow", Borrow, nb::sig("def borrow(array: object, /) -> Tensor"))
      .def("load_npz", Load<LoadNpz>)
      .def("save_npz", Save<SaveNpz>)
      .def("load_safetensors", Load<LoadSafetensors>)
      .def("save_safetensors", Save<SaveSafetensors>);
}

}  // namespace scull::python
