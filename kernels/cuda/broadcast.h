#pragma once

#include "kernels/broadcast_index.h"
#include "kernels/cuda/launch.h"

namespace scull::cuda {

// The shapes have one rank, which is below the highest.
void Expand(Stream& stream, const std::byte* source, const Shape& from, int64_t element_size, const Shape& to,
            std::byte* result);

}  // namespace scull::cuda
