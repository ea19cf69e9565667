#pragma once

#include <string>

#include "formats/files.h"
#include "scull/tensor.h"

namespace scull::internal {

// Takes all three versions, either byte order, and C or Fortran order.
Tensor ReadNpy(ByteSource& source);

// What goes in front of the tensor's bytes.
std::string NpyHeader(const Tensor& tensor);

}  // namespace scull::internal
