#pragma once

#include <array>
#include <span>

#include "kernels/pool_side.h"
#include "operators/image/volumes.h"

namespace scull {

// The sides of a fractional pool's windows along each axis, in the scratch memory of the host.
std::array<std::span<const Side>, 3> ListFractionalSides(KernelContext& ctx,
                                                         const internal::Volumes& volumes);

}  // namespace scull
