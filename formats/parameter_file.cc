#include "formats/parameter_file.h"

#include "formats/file_kind.h"
#include "formats/files.h"
#include "formats/proto_conversion.h"
#include "framework/tensor_access.h"
#include "framework/text.h"

namespace scull::internal {
namespace {

constexpr uint32_t kRecordVersion = 0;

// Paddle's quantizer declares [1], [N] and float32 where it stores rank 0, [1, N] and int8.
void CheckFits(const TensorType& stored, const TensorType& declared) {
  const bool has_dtype =
      stored.dtype == declared.dtype || (stored.dtype == DType::kInt8 && declared.dtype == DType::kFloat32);
  const bool has_shape = Agree(stored.shape, declared.shape) ||
                         (declared.shape == Shape{1} && stored.shape.rank() == 0) ||
                         (declared.shape.rank() == 1 && stored.shape == Shape{1, declared.shape[0]});
  SCULL_CHECK(has_dtype && has_shape,
              "the program declares {}, but the value is {}. Do the weights belong to another model?",
              declared, stored);
}

void ReadVersion(ByteSource& file) {
  const auto version = file.ReadValue<uint32_t>("its header");
  SCULL_CHECK(version == kRecordVersion, "the record is damaged: its version is {}, not 0", version);
}

Lod ReadLod(ByteSource& file) {
  std::vector<Lod::Offsets> levels;
  for (auto count = file.ReadValue<uint64_t>("its header"); count > 0; --count) {
    const auto bytes = file.ReadValue<uint64_t>("its LoD");
    SCULL_CHECK(bytes > 0 && bytes % sizeof(int64_t) == 0, "the record is damaged: a LoD level has {} bytes",
                bytes);
    file.Require(bytes, "its LoD");
    file.Read(levels.emplace_back(bytes / sizeof(int64_t)).data(), bytes, "its LoD");
  }
  return Lod(std::move(levels));
}

Tensor ReadRecord(ByteSource& file, const TensorType& declared) {
  SCULL_CHECK(declared.known(), "only dense tensors of ordinary dtypes are supported as parameters");
  ReadVersion(file);
  Lod lod = ReadLod(file);
  ReadVersion(file);
  scull_proto::TensorDesc description;
  SCULL_CHECK(
      description.ParseFromString(file.ReadString(file.ReadValue<uint32_t>("its header"), "its header")),
      "the record's header is damaged");
  TensorType type = TensorTypeFromProto(description);
  CheckFits(type, declared);
  type.lod = std::move(lod);
  file.Require(TensorAccess::WithoutMemory(type).byte_size(), "its value");
  Tensor tensor = Tensor::Uninitialized(std::move(type));
  file.Read(tensor.bytes(), tensor.byte_size(), "its value");
  return tensor;
}

TensorMap ReadRecords(const std::filesystem::path& path, const ParameterTypes& declared) {
  FileSource file(path);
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

void WriteBytes(const void* bytes, size_t count, std::ostream& out) {
  out.write(static_cast<const char*>(bytes), static_cast<std::streamsize>(count));
}

template <typename T>
void WriteValue(T value, std::ostream& out) {
  WriteBytes(&value, sizeof value, out);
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

TensorMap ReadParameterFile(const std::filesystem::path& path, const ParameterTypes& declared) {
  return Concerning(path.native(), [&] {
    try {
      return ReadRecords(path, declared);
    } catch (const Error&) {
      if (const FileKind kind = KindOfFile(path); kind != FileKind::kParameters)
        RefuseKind(kind, "a Paddle parameter file");
      throw;
    }
  });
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
