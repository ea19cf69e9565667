#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "formats/files.h"
#include "scull/tensor.h"

namespace scull::internal {

// Reads .npy arrays so that the large ones stay on disk: where they lie if they can serve as they are, or
// else unpacked to a temporary file. See MapTensor for what such tensors allow.
class ArrayMapper {
 public:
  // Reads an array's source to its end, and returns where that is in the file.
  using FindEnd = std::function<uint64_t()>;

  Tensor MapNpy(const std::filesystem::path& path);
  // `source` is the array `key` of an archive. `find_end` is empty if it is compressed.
  Tensor Map(ByteSource& source, const std::filesystem::path& path, const std::string& key,
             const FindEnd& find_end);

  // Lets processes on one host share what the first has unpacked, which must keep its tensors meanwhile.
  const std::string& unpacked() const { return unpacked_; }
  void Borrow(const std::string& unpacked);

 private:
  struct Loan {
    std::string path;
    uint64_t inode;
  };

  std::string unpacked_;
  std::map<uint64_t, Loan> loans_;
};

}  // namespace scull::internal
