#pragma once

// For a function that the kernels of both devices call, and that cannot be constexpr.
#ifdef __CUDACC__
#define SCULL_SHARED __host__ __device__
#else
#define SCULL_SHARED
#endif
