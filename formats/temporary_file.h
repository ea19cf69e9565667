#pragma once

#include <filesystem>
#include <functional>
#include <ostream>

#include "formats/files.h"

namespace scull::internal {

// A new file in a folder, which goes away unless it is moved into place. Where the file system allows it, it
// has no name until it needs one, so that even a kill leaves nothing.
class TemporaryFile {
 public:
  TemporaryFile(std::filesystem::path folder, std::filesystem::perms permissions);
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  FILE* file() const { return file_.get(); }
  void Write(const std::function<void(std::ostream&)>& write) const;
  // A full disk can refuse a name too, so this is a step of its own.
  void TakeName();
  void MoveTo(const std::filesystem::path& target);

 private:
  // Tries hidden names until `create` does not fail with EEXIST.
  void FindName(const std::function<bool(const char*)>& create);

  const std::filesystem::path folder_;
  std::filesystem::path name_;
  File file_{nullptr, std::fclose};  // Locked, which tells other processes that it is in use.
};

// Throws Error, with the cause in errno, if not.
void CheckWritten(bool is_written);
// AbandonTemporaryFiles waits for this to end.
void WithoutAbandoning(const std::function<void()>& work);
// For a process that is about to end without unwinding: removes its temporary files, and blocks all that
// write.
void AbandonTemporaryFiles();
// Removes those that killed processes left in a folder.
void RemoveDeadTemporaryFiles(const std::filesystem::path& folder);

}  // namespace scull::internal
