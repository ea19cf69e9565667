#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <string_view>

namespace scull::internal {

// Bytes of known length, read in order. Knowing the length lets readers refuse a size before they allocate
// it.
class ByteSource {
 public:
  explicit ByteSource(uint64_t size) : remaining_(size) {}
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  uint64_t remaining() const { return remaining_; }
  // Throws Error, saying that `what` is cut short, unless that many bytes remain.
  void Require(uint64_t bytes, std::string_view what) const;

  void Read(void* destination, uint64_t bytes, std::string_view what);
  std::string ReadString(uint64_t bytes, std::string_view what);
  template <typename T>
  T ReadValue(std::string_view what) {
    T value{};
    Read(&value, sizeof value, what);
    return value;
  }

 private:
  virtual void ReadExactly(void* destination, uint64_t bytes) = 0;

  uint64_t remaining_;
};

class FileSource final : public ByteSource {
 public:
  explicit FileSource(const std::filesystem::path& path);

 private:
  void ReadExactly(void* destination, uint64_t bytes) override;

  std::ifstream stream_;
};

class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::string_view bytes) : ByteSource(bytes.size()), unread_(bytes) {}

 private:
  void ReadExactly(void* destination, uint64_t bytes) override {
    unread_.remove_prefix(unread_.copy(static_cast<char*>(destination), bytes));
  }

  std::string_view unread_;
};

inline void WriteBytes(const void* bytes, size_t count, std::ostream& out) {
  out.write(static_cast<const char*>(bytes), static_cast<std::streamsize>(count));
}

template <typename T>
void WriteValue(T value, std::ostream& out) {
  WriteBytes(&value, sizeof value, out);
}

// These are false, not errors, for a path that cannot be examined.
bool IsFile(const std::filesystem::path& path);
bool IsFolder(const std::filesystem::path& path);

// With those above it, unless it is there.
void MakeFolder(const std::filesystem::path& path);
// Removes what WriteFile left in a folder when its process was killed.
void RemoveDrafts(const std::filesystem::path& folder);

// What a file must be whole after. Waiting for the disk costs milliseconds.
enum class Survives : uint8_t { kKill, kPowerCut };

// Writes under another name, and moves the file into place once it is whole. The stream can seek.
void WriteFile(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write,
               Survives survives = Survives::kKill);

}  // namespace scull::internal
