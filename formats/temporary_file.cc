#include "formats/temporary_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <csignal>
#include <ctime>
#include <mutex>
#include <set>

#include "scull/error.h"

namespace scull::internal {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = ".scull-";
constexpr std::string_view kExtension = ".part";

struct LiveFiles {
  std::recursive_mutex mutex;
  std::set<fs::path> names;
};

LiveFiles& Live() {
  static auto* const files = new LiveFiles;  // A thread may write while the process exits.
  return *files;
}

// The standard's file streams cannot take a file that is open.
class StdioBuffer final : public std::streambuf {
 public:
  explicit StdioBuffer(FILE* file) : file_(file) {}

 protected:
  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    return count == 0 ? 0 : static_cast<std::streamsize>(std::fwrite(bytes, 1, count, file_));
  }
  int_type overflow(int_type byte) override { return std::fputc(byte, file_); }
  pos_type seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode /*which*/) override {
    if (from == std::ios::cur && offset == 0)
      return ftello(file_);  // A seek would write, and tellp drops errors.
    const int whence = from == std::ios::beg ? SEEK_SET : from == std::ios::cur ? SEEK_CUR : SEEK_END;
    return fseeko(file_, offset, whence) == 0 ? ftello(file_) : -1;
  }

 private:
  FILE* file_;
};

std::string LinkTo(FILE* file) { return Format("/proc/self/fd/{}", fileno(file)); }

// The lock alone would do, but for the moment between a file's creation and its locking.
bool IsDead(const fs::path& temporary, pid_t writer) {
  constexpr time_t kLongSilence = 3600;  // The id may have passed to another process.
  const File file =
      AdoptDescriptor(open(temporary.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC), "r");
  struct stat status{};
  if (!file || flock(fileno(file.get()), LOCK_SH | LOCK_NB) != 0 || fstat(fileno(file.get()), &status) != 0)
    return false;
  return (kill(writer, 0) != 0 && errno == ESRCH) || std::time(nullptr) - status.st_mtime > kLongSilence;
}

}  // namespace

TemporaryFile::TemporaryFile(fs::path folder, fs::perms permissions) : folder_(std::move(folder)) {
  const auto create = [&](const char* path, int flags) {
    file_ = AdoptDescriptor(open(path, flags | O_RDWR | O_CLOEXEC, static_cast<mode_t>(permissions)), "r+");
    return file_ != nullptr;
  };
  if (!create(folder_.c_str(), O_TMPFILE) || access(LinkTo(file()).c_str(), F_OK) != 0)
    FindName([&](const char* name) { return create(name, O_CREAT | O_EXCL); });
  flock(fileno(file()), LOCK_EX | LOCK_NB);
}

TemporaryFile::~TemporaryFile() {
  const std::scoped_lock lock(Live().mutex);
  if (Live().names.erase(name_) > 0) unlink(name_.c_str());
}

void TemporaryFile::Write(const std::function<void(std::ostream&)>& write) const {
  StdioBuffer buffer(file());
  std::ostream stream(&buffer);
  write(stream);
  CheckWritten(stream.good() && std::ferror(file()) == 0 && std::fflush(file()) == 0);
  // A network's file system reports a full disk only when a descriptor is closed.
  CheckWritten(close(fcntl(fileno(file()), F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) == 0);
}

void TemporaryFile::TakeName() {
  if (!name_.empty()) return;
  FindName([&](const char* name) {
    return linkat(AT_FDCWD, LinkTo(file()).c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
  });
}

void TemporaryFile::MoveTo(const fs::path& target) {
  const std::scoped_lock lock(Live().mutex);
  TakeName();
  CheckWritten(std::rename(name_.c_str(), target.c_str()) == 0);
  Live().names.erase(name_);
  name_.clear();
}

void TemporaryFile::FindName(const std::function<bool(const char*)>& create) {
  const std::scoped_lock lock(Live().mutex);
  // Processes in other containers and on other hosts may have this one's id.
  for (int number = 0; name_.empty(); ++number) {
    const fs::path name = folder_ / Format("{}{}-{}{}", kPrefix, getpid(), number, kExtension);
    if (create(name.c_str())) name_ = name;
    CheckWritten(!name_.empty() || errno == EEXIST);
  }
  Live().names.insert(name_);
}

void CheckWritten(bool is_written) { SCULL_CHECK(is_written, "cannot write it: {}", LastSystemError()); }

void WithoutAbandoning(const std::function<void()>& work) {
  const std::scoped_lock lock(Live().mutex);
  work();
}

void AbandonTemporaryFiles() {
  Live().mutex.lock();
  for (const fs::path& name : Live().names) unlink(name.c_str());
}

void RemoveDeadTemporaryFiles(const fs::path& folder) {
  int entries_left = 4096;  // Or filling a folder with results would take quadratic time.
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator() && entries_left-- > 0;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(kPrefix) || !name.ends_with(kExtension)) continue;
    pid_t writer = 0;
    std::from_chars(name.data() + kPrefix.size(), name.data() + name.size(), writer);
    if (writer > 0 && IsDead(entry->path(), writer)) unlink(entry->path().c_str());
  }
}

}  // namespace scull::internal
