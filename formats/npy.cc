#include "formats/npy.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "formats/file_kind.h"
#include "formats/mapped_file.h"
#include "formats/tensor_bytes.h"
#include "framework/limits.h"
#include "framework/messages.h"
#include "framework/tensor_access.h"

namespace scull::internal {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

constexpr auto kTypeCodes = std::to_array<std::pair<std::string_view, DType>>({
    {"b1", DType::kBool},
    {"i1", DType::kInt8},
    {"i2", DType::kInt16},
    {"i4", DType::kInt32},
    {"i8", DType::kInt64},
    {"u1", DType::kUInt8},
    {"u2", DType::kUInt16},
    {"u4", DType::kUInt32},
    {"u8", DType::kUInt64},
    {"f2", DType::kFloat16},
    {"f4", DType::kFloat32},
    {"f8", DType::kFloat64},
    {"c8", DType::kComplex64},
    {"c16", DType::kComplex128},
});

// The header is a Python dictionary with three keys. Returns the text from this key's value on.
std::string_view ValueOf(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  const size_t start = header.find_first_not_of(": \t\r\n", colon);
  SCULL_CHECK(start != std::string_view::npos, "the .npy header is damaged: it has no {}", key);
  return header.substr(start);
}

// Such as "<f4".
std::string_view ParseTypeString(std::string_view value) {
  SCULL_CHECK(!value.starts_with('['), "this is a structured array; save each field as an array of its own");
  return value.substr(1, value.find(value[0], 1) - 1);
}

DType ParseDType(std::string_view type_string) {
  const std::string_view code =
      type_string.substr(std::min(type_string.find_first_not_of("<>|="), type_string.size()));
  SCULL_CHECK(!code.starts_with('O'),
              "this is an object array, which NumPy stores as a pickle. Join ragged rows into one numeric "
              "array, and give their offsets as NAME.lod0");
  for (const auto& [known, dtype] : kTypeCodes) {
    if (code == known) return dtype;
  }
  Fail("NumPy dtype '{}' is not supported; use bool, an integer type, float16, float32 or float64",
       type_string);
}

Shape ParseShape(std::string_view value) {
  const size_t close = value.find(')');
  SCULL_CHECK(value.starts_with('(') && close != std::string_view::npos,
              "the .npy header's shape is damaged");
  Shape shape;
  // Python 2 wrote an L behind each size.
  for (size_t at = 1; (at = value.find_first_not_of(", \t\r\nL", at)) < close;) {
    int64_t size = 0;
    const auto [end, error] = std::from_chars(value.data() + at, value.data() + close, size);
    SCULL_CHECK(error == std::errc() && size >= 0, "the .npy header's shape is damaged");
    shape.Append(size);
    at = end - value.data();
  }
  return shape;
}

bool ParseOrder(std::string_view value) {
  SCULL_CHECK(value.starts_with("True") || value.starts_with("False"),
              "the .npy header's fortran_order is neither True nor False");
  return value.starts_with("True");
}

// Calls visit(begin, end) on the tensor's bytes piece by piece, and releases each.
template <typename Visitor>
void ForEachPiece(const Tensor& tensor, const Visitor& visit) {
  for (size_t begin = 0; begin < tensor.byte_size(); begin += kLeastMappedBytes) {
    const size_t end = std::min(begin + kLeastMappedBytes, tensor.byte_size());
    visit(begin, end);
    ReleasePages(tensor, begin, end);
  }
}

void SwapByteOrder(Tensor& tensor, size_t begin, size_t end) {
  const bool is_complex = tensor.dtype() == DType::kComplex64 || tensor.dtype() == DType::kComplex128;
  const size_t width = SizeOf(tensor.dtype()) / (is_complex ? 2 : 1);
  for (size_t at = begin; at < end; at += width) {
    std::reverse(tensor.bytes() + at, tensor.bytes() + at + width);
  }
}

Tensor FromFortranOrder(const Tensor& stored, Tensor tensor) {
  const size_t width = SizeOf(stored.dtype());
  ForEachPiece(stored, [&](size_t begin, size_t end) {
    for (size_t from = begin; from < end; from += width) {
      size_t to = 0;
      size_t rest = from / width;
      for (const int64_t size : stored.shape()) {
        to = to * size + rest % size;
        rest /= size;
      }
      std::memcpy(tensor.bytes() + to * width, stored.bytes() + from, width);
    }
    ReleasePages(tensor, 0, tensor.byte_size());
  });
  return tensor;
}

}  // namespace

NpyLayout ReadNpyHeader(ByteSource& source) {
  SCULL_CHECK(source.ReadString(kMagic.size(), "the header") == kMagic, "this is not an .npy array");
  const auto [major, minor] = source.ReadValue<std::array<uint8_t, 2>>("the header");
  SCULL_CHECK(major >= 1 && major <= 3 && minor == 0, ".npy version {}.{} is not supported", major, minor);
  const uint32_t header_size =
      major == 1 ? source.ReadValue<uint16_t>("the header") : source.ReadValue<uint32_t>("the header");
  CheckLimit(header_size, kMostTensorHeaderBytes, "bytes of header");
  const std::string header = source.ReadString(header_size, "the header");

  const std::string_view type_string = ParseTypeString(ValueOf(header, "descr"));
  const TensorType type{ParseDType(type_string), ParseShape(ValueOf(header, "shape"))};
  const size_t bytes = TensorAccess::WithoutMemory(type).byte_size();
  source.Require(bytes, Format("an array of {}", type));
  SCULL_CHECK(source.remaining() == bytes,
              "{} bytes follow the array of {}; is there more than one in the file?",
              source.remaining() - bytes, type);
  return {type, type_string.starts_with('>'), ParseOrder(ValueOf(header, "fortran_order"))};
}

Tensor ReadNpyElements(ByteSource& source, const NpyLayout& layout, Tensor (*allocate)(TensorType)) {
  Tensor tensor = allocate(layout.type);
  ForEachPiece(tensor, [&](size_t begin, size_t end) {
    ReadTensorBytes(source, tensor, begin, end);
    if (layout.is_big_endian) SwapByteOrder(tensor, begin, end);
  });
  return layout.is_fortran ? FromFortranOrder(tensor, allocate(layout.type)) : tensor;
}

Tensor ReadNpyFile(const std::filesystem::path& path, const std::function<Tensor(ByteSource&)>& read) {
  return Concerning(path.string(), [&] {
    FileSource file(path);
    if (const FileKind kind = KindOf(file); kind != FileKind::kNpy) RefuseKind(kind, "an .npy file");
    return read(file);
  });
}

std::string NpyHeader(const Tensor& tensor) {
  const auto* code =
      std::ranges::find(kTypeCodes, tensor.dtype(), [](const auto& entry) { return entry.second; });
  SCULL_CHECK(code != kTypeCodes.end(), "NumPy has no dtype {}", tensor.dtype());
  std::string sizes;
  for (const int64_t size : tensor.shape()) sizes += Format("{}, ", size);
  std::string text = Format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                            SizeOf(tensor.dtype()) == 1 ? "|" : "<", code->first, sizes);
  // The magic, the version and the length come first; spaces and a newline pad all that to a multiple of 64.
  const size_t prefix_size = kMagic.size() + 4;
  text.append(63 - (prefix_size + text.size()) % 64, ' ') += '\n';
  const std::array<char, 4> version_and_size{1, 0, static_cast<char>(text.size()),
                                             static_cast<char>(text.size() >> 8)};
  return std::string(kMagic).append(version_and_size.data(), version_and_size.size()) + text;
}

}  // namespace scull::internal
