#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "scull/error.h"

// What no real model comes near. docs/limits.md lists these for users.
namespace scull::internal {

inline constexpr size_t kMostTensorBytes = size_t{1} << 40;

inline constexpr size_t kMostProgramBytes = INT32_MAX;  // Protobuf's own limit.
inline constexpr size_t kMostBlocks = 200'000;
inline constexpr size_t kMostOps = 1'000'000;
inline constexpr size_t kMostVariables = 2'000'000;
inline constexpr size_t kDeepestBlocks = 32;
inline constexpr size_t kDeepestJson = 400;  // Control flow takes six levels, and is read by recursion.

inline constexpr size_t kMostInferenceRounds = 2048;  // Until the types in a loop have settled.

inline constexpr size_t kMostTensorHeaderBytes = 1 << 16;           // In .npy and parameter files.
inline constexpr size_t kMostSafetensorsHeaderBytes = 100'000'000;  // The format's own limit.
inline constexpr size_t kMostUnpackedPerByte = 1032;                // The best that deflate can do.

inline void CheckTensorBytes(size_t bytes) {
  if (bytes > kMostTensorBytes)
    throw OutOfMemory(
        Format("out of memory: {} bytes pass the limit of {} for a tensor", bytes, kMostTensorBytes));
}

inline void CheckLimit(uint64_t count, size_t limit, std::string_view what) {
  SCULL_CHECK(count <= limit, "{} {} pass the limit of {}", count, what, limit);
}

}  // namespace scull::internal
