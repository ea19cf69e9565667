#pragma once

#include <cstdint>
#include <span>

namespace scull::cpu {

// One side of a window: the inputs [begin, end), and their factor in an average's divisor.
struct Side {
  int64_t begin;
  int64_t end;
  int64_t divisor;
};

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
