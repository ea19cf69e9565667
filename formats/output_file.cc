#include "formats/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <deque>

#include "formats/files.h"
#include "formats/temporary_file.h"
#include "framework/messages.h"

namespace scull::internal {
namespace {

namespace fs = std::filesystem;

constexpr fs::perms kOwn = fs::perms::owner_read | fs::perms::owner_write;
constexpr auto kUsual = static_cast<fs::perms>(0666);

// Names the file in any failure of `work`.
void Writing(const fs::path& path, const std::function<void()>& work) {
  Concerning(path.native(), [&] {
    try {
      work();
    } catch (const fs::filesystem_error& error) {
      Fail("cannot write it: {}", error.code().message());
    }
  });
}

fs::file_status StatusOfTarget(const fs::path& path) {
  const fs::file_status status = fs::status(path);
  SCULL_CHECK(!fs::is_directory(status), "this is a folder, not a file");
  return status;
}

// A device or a pipe, such as /dev/null, must be written to and not replaced. It cannot seek.
void WriteThrough(const OutputFile& file) {
  const TemporaryFile temporary(fs::temp_directory_path(), kOwn);
  temporary.Write(file.write);
  const File device = AdoptDescriptor(open(file.path.c_str(), O_WRONLY | O_CLOEXEC), "w");
  CheckWritten(device && std::fseek(temporary.file(), 0, SEEK_SET) == 0);
  std::array<char, BUFSIZ> piece{};
  while (std::feof(temporary.file()) == 0) {
    const size_t count = std::fread(piece.data(), 1, piece.size(), temporary.file());
    CheckWritten(std::ferror(temporary.file()) == 0 &&
                 std::fwrite(piece.data(), 1, count, device.get()) == count);
  }
  CheckWritten(std::fflush(device.get()) == 0);
}

// A file's next content, which is whole but not yet in place.
class Replacement {
 public:
  Replacement(const OutputFile& file, Survives survives) : path_(file.path), removes_(!file.write) {
    if (!removes_) Writing(path_, [&] { WriteTemporary(file, survives); });
  }

  void TakeName() {
    if (temporary_) Writing(path_, [&] { temporary_->TakeName(); });
  }

  void Commit() {
    Writing(path_, [&] {
      if (removes_) fs::remove(path_);
      if (temporary_) temporary_->MoveTo(target_);
    });
  }

 private:
  void WriteTemporary(const OutputFile& file, Survives survives) {
    const fs::file_status old = StatusOfTarget(path_);
    if (fs::is_other(old)) return WriteThrough(file);
    target_ = fs::weakly_canonical(fs::absolute(path_));
    fs::create_directories(target_.parent_path());
    RemoveDeadTemporaryFiles(target_.parent_path());
    temporary_.emplace(target_.parent_path(), fs::exists(old) ? kOwn : kUsual);
    temporary_->Write(file.write);
    const int descriptor = fileno(temporary_->file());
    // Some file systems have no permissions.
    if (fs::exists(old)) fchmod(descriptor, static_cast<mode_t>(old.permissions() & fs::perms::all));
    if (survives == Survives::kPowerCut) CheckWritten(fsync(descriptor) == 0);
  }

  fs::path path_;
  bool removes_;
  fs::path target_;
  std::optional<TemporaryFile> temporary_;
};

}  // namespace

void WriteFiles(std::span<const OutputFile> files, Survives survives) {
  std::deque<Replacement> replacements;
  for (const OutputFile& file : files) replacements.emplace_back(file, survives);
  for (Replacement& replacement : replacements) replacement.TakeName();
  WithoutAbandoning([&] {
    for (Replacement& replacement : replacements) replacement.Commit();
  });
}

void WriteFile(const fs::path& path, const std::function<void(std::ostream&)>& write, Survives survives) {
  WriteFiles(std::array{OutputFile{path, write}}, survives);
}

void CheckCanWrite(const fs::path& path, uint64_t least_bytes) {
  Writing(path, [&] {
    if (fs::is_other(StatusOfTarget(path))) return;
    fs::path folder = fs::weakly_canonical(fs::absolute(path)).parent_path();
    while (!fs::exists(folder)) folder = folder.parent_path();
    const TemporaryFile trial(folder, kOwn);
    std::error_code unknown;
    const fs::space_info space = fs::space(folder, unknown);
    SCULL_CHECK(unknown || space.capacity == 0 || space.free >= least_bytes,
                "cannot write it: it takes at least {} bytes, and its disk has room for {}", least_bytes,
                space.free);
  });
}

}  // namespace scull::internal
