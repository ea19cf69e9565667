#include "scull/tensor_io.h"

#include "formats/extensions.h"
#include "formats/file_kind.h"
#include "formats/lod_arrays.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/output_file.h"
#include "formats/safetensors.h"
#include "framework/messages.h"

namespace scull {

namespace fs = std::filesystem;

namespace {

// read(file) returns the file's arrays.
template <typename Reader>
TensorMap LoadWithLods(const fs::path& path, const Reader& read) {
  return Concerning(path.native(), [&] {
    internal::FileSource file(path);
    return internal::AttachLods(read(file));
  });
}

}  // namespace

Tensor LoadNpy(const fs::path& path) { return internal::ReadNpyFile(path); }

TensorMap LoadNpz(const fs::path& path) {
  return LoadWithLods(path, [](internal::FileSource& file) { return internal::ReadNpzArrays(file); });
}

TensorMap MapNpz(const fs::path& path) {
  internal::ArrayMapper mapper;
  return LoadWithLods(
      path, [&](internal::FileSource& file) { return internal::ReadNpzArrays(file, nullptr, &mapper); });
}

TensorMap LoadSafetensors(const fs::path& path) {
  return LoadWithLods(path, [](internal::FileSource& file) {
    const internal::FileKind kind = internal::KindOf(file);
    if (kind != internal::FileKind::kSafetensors) internal::RefuseKind(kind, "a safetensors file");
    return internal::ReadSafetensors(file).arrays;
  });
}

void SaveNpy(const Tensor& tensor, const fs::path& path) {
  internal::CheckExtension(path, ".npy");
  SCULL_CHECK(tensor.lod().empty(), "{}: an .npy file cannot hold a LoD; write an .npz file", path.string());
  internal::WriteFile(path, [&](std::ostream& out) {
    out << internal::NpyHeader(tensor);
    internal::WriteBytes(tensor.To(Device::kCpu).bytes(), tensor.byte_size(), out);
  });
}

void SaveNpz(const TensorMap& tensors, const fs::path& path) {
  internal::CheckExtension(path, ".npz");
  ReportingLackOfMemory([&] {
    TensorMap arrays = internal::DetachLods(tensors);
    for (auto& [key, array] : arrays) array = array.To(Device::kCpu);
    internal::WriteNpzFile(arrays, path);
  });
}

void SaveSafetensors(const TensorMap& tensors, const fs::path& path) {
  internal::CheckExtension(path, ".safetensors");
  ReportingLackOfMemory([&] { internal::WriteSafetensorsFile({internal::DetachLods(tensors)}, path); });
}

}  // namespace scull
