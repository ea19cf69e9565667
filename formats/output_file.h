#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <ostream>
#include <span>

// Files are written under another name, and moved into place once they are whole.
namespace scull::internal {

// What a file must be whole after. Waiting for the disk costs milliseconds.
enum class Survives : uint8_t { kKill, kPowerCut };

struct OutputFile {
  std::filesystem::path path;
  std::function<void(std::ostream&)> write;  // The stream can seek. Without this, the file is removed.
};

// Replaces none of the files until all are written, and then goes in order.
void WriteFiles(std::span<const OutputFile> files, Survives survives = Survives::kKill);
void WriteFile(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write,
               Survives survives = Survives::kKill);

// Throws the Error that writing there would, as far as that can be told ahead. Changes nothing.
void CheckCanWrite(const std::filesystem::path& path, uint64_t least_bytes = 0);

inline void WriteBytes(const void* bytes, size_t count, std::ostream& out) {
  out.write(static_cast<const char*>(bytes), static_cast<std::streamsize>(count));
}

template <typename T>
void WriteValue(T value, std::ostream& out) {
  WriteBytes(&value, sizeof value, out);
}

}  // namespace scull::internal
