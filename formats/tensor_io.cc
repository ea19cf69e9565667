#include "scull/tensor_io.h"

#include "formats/lod_arrays.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/safetensors.h"
#include "framework/text.h"

namespace scull {

namespace fs = std::filesystem;

namespace {

TensorMap ReadNpz(const fs::path& path, internal::ArrayMapper* mapper) {
  TensorMap arrays = internal::ReadNpzArrays(path, [](const std::string&) { return true; }, mapper);
  return Concerning(path.string(), [&] { return internal::AttachLods(std::move(arrays)); });
}

}  // namespace

Tensor LoadNpy(const fs::path& path) { return internal::ReadNpyFile(path); }

TensorMap LoadNpz(const fs::path& path) { return ReadNpz(path, nullptr); }

TensorMap MapNpz(const fs::path& path) {
  internal::ArrayMapper mapper;
  return ReadNpz(path, &mapper);
}

TensorMap LoadSafetensors(const fs::path& path) {
  TensorMap arrays = internal::ReadSafetensorsFile(path).arrays;
  return Concerning(path.string(), [&] { return internal::AttachLods(std::move(arrays)); });
}

void SaveNpy(const Tensor& tensor, const fs::path& path) {
  SCULL_CHECK(tensor.lod().empty(), "{}: an .npy file cannot hold a LoD; write an .npz file", path.string());
  internal::WriteFile(path, [&](std::ostream& out) {
    out << internal::NpyHeader(tensor);
    out.write(reinterpret_cast<const char*>(tensor.To(Device::kCpu).bytes()),
              static_cast<std::streamsize>(tensor.byte_size()));
  });
}

void SaveNpz(const TensorMap& tensors, const fs::path& path) {
  TensorMap arrays = internal::DetachLods(tensors);
  for (auto& [key, array] : arrays) array = array.To(Device::kCpu);
  internal::WriteNpzArrays(arrays, path);
}

void SaveSafetensors(const TensorMap& tensors, const fs::path& path) {
  internal::WriteSafetensorsFile({internal::DetachLods(tensors)}, path);
}

}  // namespace scull
