#pragma once

#include <cstdint>
#include <span>

#include "kernels/pool_side.h"

namespace scull::cpu {

// One row of the output of a pool over a channels-last image.
struct PoolLine {
  const float* image;
  int64_t width;
  int64_t channels;
  Side rows;
  std::span<const Side> columns;
  float* out;

  void TakeMaxima() const;
  void TakeAverages() const;
};

}  // namespace scull::cpu
