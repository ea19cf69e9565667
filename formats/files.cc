#include "formats/files.h"

#include <unistd.h>

#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "framework/text.h"

namespace scull::internal {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "file formats are read and written in host order");

std::string LastSystemError() { return std::generic_category().message(errno); }

uint64_t SizeOfFile(const fs::path& path) {
  std::error_code error;
  const uint64_t size = fs::file_size(path, error);
  SCULL_CHECK(error != std::errc::is_a_directory, "this is a folder, not a file");
  SCULL_CHECK(!error, "cannot read it: {}", error.message());
  return size;
}

void WriteStream(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  std::ofstream stream(path, std::ios::binary);
  if (stream) write(stream);
  if (stream) stream.close();
  SCULL_CHECK(stream, "cannot write it: {}", LastSystemError());
}

void AwaitDisk(const fs::path& path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "r"), std::fclose);
  SCULL_CHECK(file != nullptr && fsync(fileno(file.get())) == 0, "cannot write it: {}", LastSystemError());
}

// A file that is removed when this ends, unless it was renamed.
struct Draft {
  explicit Draft(const fs::path& folder) {
    static std::atomic<uint64_t> count = 0;
    path = folder / Format(".scull-{}-{}.part", getpid(), count++);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    fs::remove(path, ignored);
  }

  fs::path path;
};

}  // namespace

void ByteSource::Require(uint64_t bytes, std::string_view what) const {
  SCULL_CHECK(bytes <= remaining_, "the file is cut short: {} takes {} bytes, but only {} are left", what,
              bytes, remaining_);
}

void ByteSource::Read(void* destination, uint64_t bytes, std::string_view what) {
  Require(bytes, what);
  remaining_ -= bytes;
  ReadExactly(destination, bytes);
}

std::string ByteSource::ReadString(uint64_t bytes, std::string_view what) {
  Require(bytes, what);
  std::string text(bytes, '\0');
  Read(text.data(), bytes, what);
  return text;
}

FileSource::FileSource(const fs::path& path) : ByteSource(SizeOfFile(path)), stream_(path, std::ios::binary) {
  SCULL_CHECK(stream_, "cannot read it: {}", LastSystemError());
}

void FileSource::ReadExactly(void* destination, uint64_t bytes) {
  SCULL_CHECK(stream_.read(static_cast<char*>(destination), static_cast<std::streamsize>(bytes)),
              "cannot read it: {}", stream_.eof() ? "it shrank while it was open" : LastSystemError());
}

bool IsFile(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool IsFolder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

void MakeFolder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  SCULL_CHECK(!error, "{}: cannot make this folder: {}", path.string(), error.message());
  SCULL_CHECK(access(path.c_str(), W_OK) == 0, "{}: cannot write to this folder: {}", path.string(),
              LastSystemError());
}

void RemoveDrafts(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder, ignored)) {
    if (file.filename().string().starts_with(".scull-") && file.extension() == ".part")
      fs::remove(file, ignored);
  }
}

void WriteFile(const fs::path& path, const std::function<void(std::ostream&)>& write, Survives survives) {
  Concerning(path.string(), [&] {
    SCULL_CHECK(!IsFolder(path), "this is a folder, not a file");
    try {
      // A device or a pipe, such as /dev/null, must be written to and not replaced.
      const bool is_special = fs::is_other(path);
      const fs::path target = is_special ? path : fs::weakly_canonical(fs::absolute(path));
      const fs::path folder = is_special ? fs::temp_directory_path() : target.parent_path();
      fs::create_directories(folder);
      const Draft draft(folder);
      WriteStream(draft.path, write);
      if (survives == Survives::kPowerCut) AwaitDisk(draft.path);
      if (!is_special) return fs::rename(draft.path, target);
      WriteStream(target,
                  [&](std::ostream& out) { out << std::ifstream(draft.path, std::ios::binary).rdbuf(); });
    } catch (const fs::filesystem_error& error) {
      Fail("cannot write it: {}", error.code().message());
    }
  });
}

}  // namespace scull::internal
