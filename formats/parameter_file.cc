#include "formats/parameter_file.h"

#include "formats/file_kind.h"
#include "formats/files.h"
#include "formats/lod_arrays.h"
#include "formats/npz.h"
#include "formats/output_file.h"
#include "formats/proto_conversion.h"
#include "formats/safetensors.h"
#include "formats/tensor_bytes.h"
#include "framework/limits.h"
#include "framework/messages.h"
#include "framework/tensor_access.h"

namespace scull::internal {
namespace {

constexpr uint32_t kRecordVersion = 0;

// Paddle's quantizer declares [1], [N] and float32 where it stores rank 0, [1, N] and int8.
bool Fits(const TensorType& stored, const TensorType& declared) {
  const bool has_dtype =
      stored.dtype == declared.dtype || (stored.dtype == DType::kInt8 && declared.dtype == DType::kFloat32);
  const bool has_shape = Agree(stored.shape, declared.shape) ||
                         (declared.shape == Shape{1} && stored.shape.rank() == 0) ||
                         (declared.shape.rank() == 1 && stored.shape == Shape{1, declared.shape[0]});
  return has_dtype && has_shape;
}

void CheckFits(const TensorType& stored, const TensorType& declared) {
  SCULL_CHECK(Fits(stored, declared),
              "the program declares {}, but the value is {}. Do the weights belong to another model?",
              declared, stored);
}

void ReadVersion(ByteSource& file) {
  const auto version = file.ReadValue<uint32_t>("its header");
  SCULL_CHECK(version == kRecordVersion, "the record is damaged: its version is {}, not 0", version);
}

Lod ReadLod(ByteSource& file) {
  const auto count = static_cast<int>(std::min<uint64_t>(file.ReadValue<uint64_t>("its header"), INT32_MAX));
  std::vector<Lod::Offsets> levels(Lod::Unknown(count).levels());  // Which refuses too many.
  for (Lod::Offsets& level : levels) {
    const auto bytes = file.ReadValue<uint64_t>("its LoD");
    SCULL_CHECK(bytes > 0 && bytes % sizeof(int64_t) == 0, "the record is damaged: a LoD level has {} bytes",
                bytes);
    file.Require(bytes, "its LoD");
    level.resize(bytes / sizeof(int64_t));
    file.Read(level.data(), bytes, "its LoD");
  }
  return Lod(std::move(levels));
}

Tensor ReadRecord(ByteSource& file, const TensorType& declared) {
  SCULL_CHECK(declared.known(), "only dense tensors of ordinary dtypes are supported as parameters");
  ReadVersion(file);
  Lod lod = ReadLod(file);
  ReadVersion(file);
  scull_proto::TensorDesc description;
  const auto header_size = file.ReadValue<uint32_t>("its header");
  CheckLimit(header_size, kMostTensorHeaderBytes, "bytes of header");
  SCULL_CHECK(description.ParseFromString(file.ReadString(header_size, "its header")),
              "the record's header is damaged");
  TensorType type = TensorTypeFromProto(description);
  CheckFits(type, declared);
  type.lod = std::move(lod);
  file.Require(TensorAccess::WithoutMemory(type).byte_size(), "its value");
  Tensor tensor = Tensor::Uninitialized(std::move(type));
  ReadTensorBytes(file, tensor, 0, tensor.byte_size());
  return tensor;
}

TensorMap ReadRecords(ByteSource& file, const ParameterTypes& declared) {
  TensorMap values;
  for (const auto& [name, type] : declared) {
    values[name] =
        Concerning([&] { return Format("parameter '{}'", name); }, [&] { return ReadRecord(file, type); });
  }
  SCULL_CHECK(
      file.remaining() == 0,
      "{} bytes follow the last of the {} parameters expected. Do the weights belong to another model?",
      file.remaining(), declared.size());
  return values;
}

// A line of a message, or nothing if there are no items.
std::string ListProblems(std::string_view title, std::span<const std::string> items) {
  constexpr size_t kMostListed = 20;
  if (items.empty()) return "";
  const std::string line =
      Format("\n  {}: {}", title, Join(items.first(std::min(items.size(), kMostListed)), "; "));
  return items.size() <= kMostListed ? line : Format("{}; and {} more", line, items.size() - kMostListed);
}

TensorMap MatchByName(TensorMap values, const ParameterTypes& declared, bool needs_all) {
  std::vector<std::string> missing;
  std::vector<std::string> wrong;
  std::vector<std::string> extra;
  for (const auto& [name, type] : declared) {
    if (needs_all && !values.contains(name)) missing.push_back(Format("'{}' ({})", name, type));
  }
  for (const auto& [name, value] : values) {
    if (const auto type = declared.find(name); type == declared.end()) {
      extra.push_back(Format("'{}' ({})", name, value.type()));
    } else if (!Fits(value.type(), type->second)) {
      wrong.push_back(Format("'{}' is {}, but is declared {}", name, value.type(), type->second));
    }
  }
  const std::string problems = ListProblems("missing", missing) + ListProblems("wrong", wrong) +
                               ListProblems("not in the program", extra);
  SCULL_CHECK(problems.empty(), "these tensors are not the program's parameters:{}", problems);
  return values;
}

}  // namespace

ParameterTypes ListParameters(const Program& program) {
  ParameterTypes types;
  for (const Block& block : program.blocks) {
    for (const auto& [name, var] : block.vars) {
      if (var.is_parameter) types.emplace(name, var.type);
    }
  }
  return types;
}

TensorMap ReadParameters(FileKind kind, ByteSource& source, const ParameterTypes& declared, bool needs_all) {
  if (kind == FileKind::kSafetensors) {
    return MatchByName(AttachLods(ReadSafetensors(source).arrays), declared, needs_all);
  }
  try {
    return ReadRecords(source, declared);
  } catch (const Error&) {
    if (kind != FileKind::kParameters) RefuseKind(kind, "a Paddle parameter file");
    throw;
  }
}

TensorMap ReadParameterFile(const std::filesystem::path& path, const ParameterTypes& declared,
                            bool needs_all) {
  return Concerning(path.native(), [&] {
    FileSource file(path);
    const FileKind kind = KindOf(file);
    if (kind == FileKind::kZip) return MatchByName(AttachLods(ReadNpzArrays(file)), declared, needs_all);
    return ReadParameters(kind, file, declared, needs_all);
  });
}

TensorMap ReadParameterBytes(std::string_view bytes, const ParameterTypes& declared) {
  SCULL_CHECK(!bytes.empty() || declared.empty(),
              "the weights are missing. The program has {} parameters, such as '{}'", declared.size(),
              declared.begin()->first);
  const FileKind kind = KindOf(bytes);
  SCULL_CHECK(kind != FileKind::kZip, "an .npz archive is only read from a file; convert it to safetensors");
  MemorySource memory(bytes);
  return ReadParameters(kind, memory, declared, /*needs_all=*/true);
}

void CheckParameters(const ParameterTypes& declared, const TensorMap& values) {
  for (const auto& [name, type] : declared) {
    const auto value = values.find(name);
    SCULL_CHECK(value != values.end(), "parameter '{}' has no value", name);
    Concerning(Format("parameter '{}'", name), [&] { CheckFits(value->second.type(), type); });
  }
}

void WriteParameterRecord(const Tensor& tensor, std::ostream& out) {
  WriteValue(kRecordVersion, out);
  WriteValue<uint64_t>(tensor.lod().levels(), out);
  for (int level = 0; level < tensor.lod().levels(); ++level) {
    const auto bytes = std::as_bytes(std::span(tensor.lod()[level]));
    WriteValue<uint64_t>(bytes.size(), out);
    WriteBytes(bytes.data(), bytes.size(), out);
  }
  WriteValue(kRecordVersion, out);
  const std::string description = TensorTypeToProto(tensor.type()).SerializeAsString();
  WriteValue(static_cast<uint32_t>(description.size()), out);
  out << description;
  WriteBytes(tensor.To(Device::kCpu).bytes(), tensor.byte_size(), out);
}

}  // namespace scull::internal
