#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "formats/files.h"
#include "scull/tensor.h"

namespace scull::internal {

struct NpyLayout {
  TensorType type;
  bool is_big_endian;
  bool is_fortran;
};

// Takes all three versions. Throws Error unless just the elements follow.
NpyLayout ReadNpyHeader(ByteSource& source);
// Brings them into the host's byte order and into C order.
Tensor ReadNpyElements(ByteSource& source, const NpyLayout& layout,
                       Tensor (*allocate)(TensorType) = Tensor::Uninitialized);
inline Tensor ReadNpy(ByteSource& source) { return ReadNpyElements(source, ReadNpyHeader(source)); }

// Opens an .npy file for `read`, and names it in any Error.
Tensor ReadNpyFile(const std::filesystem::path& path,
                   const std::function<Tensor(ByteSource&)>& read = ReadNpy);

// What goes in front of the tensor's bytes.
std::string NpyHeader(const Tensor& tensor);

}  // namespace scull::internal
