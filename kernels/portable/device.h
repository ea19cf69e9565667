#pragma once

// A portable kernel is written once, and its file is compiled for each device. The two headers below give
// the same names their meaning there; the CPU's describes them.
#ifdef SCULL_FOR_CUDA
#include "kernels/cuda/portable.h"
#else
#include "kernels/cpu/portable.h"
#endif

#include "kernels/combiners.h"
#include "kernels/cpu/optional_data.h"

namespace scull::portable {

using combiners::Extreme, combiners::Max, combiners::Sum;
using cpu::DataOrNull;

}  // namespace scull::portable
