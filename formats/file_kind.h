#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace scull::internal {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

enum class FileKind : uint8_t {
  kUnknown,
  kEmpty,
  kBinaryProgram,
  kJson,
  kParameters,
  kNpy,
  kZip,
  kSafetensors,
  kPickle,
  kLfsPointer,
  kOnnx,
  kPaddleLite,
  kWebPage,
  kGzip,
  kUtf16Text,
};

// Tells by the first bytes.
FileKind KindOf(std::string_view head);
FileKind KindOfFile(const std::filesystem::path& path);
// Tells Paddle 3's programs from the other JSON files that lie beside models.
bool IsPirProgram(const std::filesystem::path& path);

// Throws an Error that says what the file is instead of `wanted`, and what to do about it.
[[noreturn]] void RefuseKind(FileKind kind, std::string_view wanted);

}  // namespace scull::internal
