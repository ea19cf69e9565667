#include "tools/cli/weight_files.h"

#include <nlohmann/json.hpp>

#include "formats/file_kind.h"
#include "formats/lod_arrays.h"
#include "formats/npz.h"
#include "formats/safetensors.h"
#include "framework/messages.h"
#include "tools/cli/destinations.h"
#include "tools/cli/flags.h"
#include "tools/cli/output.h"

namespace scull::cli {
namespace {

namespace fs = std::filesystem;
using internal::FileKind;
using internal::NamedArrays;

NamedArrays Read(internal::FileSource& file) {
  if (KindOf(file) == FileKind::kSafetensors) return internal::ReadSafetensors(file);
  TensorMap arrays = internal::ReadNpzArrays(file);
  SCULL_CHECK(!arrays.empty(), "this zip archive holds no NumPy array");
  return {std::move(arrays)};
}

void WriteNpz(const NamedArrays& content, const fs::path& file) {
  for (const auto& named : content.arrays) {
    SCULL_CHECK(named.second.dtype() != DType::kBFloat16,
                "{}: '{}' is bfloat16, which NumPy lacks. Write a .safetensors file", file.string(),
                named.first);
  }
  internal::WriteNpzFile(content.arrays, file);
  for (const auto& [key, text] : content.metadata) {
    Warn(Format("an .npz file has no room for metadata, so '{}' is left out", key));
  }
}

void Write(const NamedArrays& content, const fs::path& file) {
  CheckIsNoInput("out", file);
  if (file.extension() == ".npz") {
    WriteNpz(content, file);
  } else {
    internal::WriteSafetensorsFile(content, file);
  }
  const size_t count = content.arrays.size();
  if (!FLAGS_json)
    return Print(Format("wrote {}, with {} tensor{}\n", file.string(), count, count == 1 ? "" : "s"));
  Json tensors = Json::array();
  for (const auto& [name, array] : content.arrays) tensors.push_back(DescribeVariable(name, array.type()));
  PrintJson({{"weights", file.string()}, {"tensors", tensors}});
}

}  // namespace

std::unique_ptr<internal::FileSource> OpenIfWeightFile(const fs::path& path) {
  if (!internal::IsFile(path)) return nullptr;
  return Concerning(path.native(), [&] {
    auto file = std::make_unique<internal::FileSource>(path);
    const FileKind kind = KindOf(*file);
    return kind == FileKind::kSafetensors || kind == FileKind::kZip ? std::move(file) : nullptr;
  });
}

bool NamesWeightFile(const fs::path& path) {
  return path.extension() == ".safetensors" || path.extension() == ".npz";
}

void WriteWeights(const TensorMap& weights, const fs::path& to) {
  Write({internal::DetachLods(weights)}, to);
}

// The arrays stay as they are, also those that hold a LoD.
void ConvertWeights(internal::FileSource& from, const fs::path& to) {
  Write(Concerning(from.path().native(), [&] { return Read(from); }), to);
}

}  // namespace scull::cli
