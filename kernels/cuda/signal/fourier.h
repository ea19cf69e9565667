#pragma once

#include "kernels/cuda/complex.h"

namespace scull::cuda {

// The forward discrete Fourier transform of each row, unscaled, in O(n log n) whatever the length's factors.
// It overwrites the rows, and returns their spectra, in their place or in scratch memory.
Complex<double>* TransformRows(Stream& stream, Complex<double>* rows, int64_t count, int64_t length);

}  // namespace scull::cuda
