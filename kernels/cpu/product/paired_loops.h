#pragma once

#include <bit>

#include "kernels/cpu/product/microkernel.h"
#include "kernels/cpu/simd/sums.h"

// The vector loops of PairedWeights.
namespace scull::cpu {

// 0 for a denormal, and infinity for a NaN.
inline float PowerOfTwoBelow(float size) {
  return std::bit_cast<float>(std::bit_cast<uint32_t>(size) & 0x7f800000U);
}

// About what the elements of both operands are scaled to. It is small, so that the weights make no sum
// overflow.
inline constexpr float kBalancedSize = 0x1p-12F;

// Rows of the left operand, balanced.
struct BalancedRows {
  static constexpr int64_t kGroup = 3;  // A pair, and a plain term.
  static constexpr int64_t kMostDepth = 288;
  static constexpr int64_t kPitch = kMostDepth + 16;  // An odd number of cache lines.

  float* terms;
  float* sizes;  // What each has been divided by.
  float* pairs;  // The sum of a0 * a1.
  int64_t count;
  int64_t depth = 0;
  int64_t paired_depth = 0;  // The terms behind this are multiplied plainly.
};

struct PairedStrip {
  const BalancedRows& left;
  const float* right;  // left.depth rows of a panel.
  const float* column_sizes;
  const float* column_pairs;
  int64_t columns;
  float* out;
  int64_t out_stride;
  bool accumulate;
  Epilogue<float> epilogue;  // Only a cheap activation is applied.
  Prefetch prefetch;
};

// Panels are as the Microkernel of the same instruction set has them.
struct PairedLoops {
  // Fills `to` from rows[i] + offset. Nothing is paired if a row is not finite, or of an extreme size.
  void (*balance)(const float* const* rows, int64_t offset, const float* scales, const float* next_scales,
                  BalancedRows& to);
  void (*multiply)(const PairedStrip&);

  // These are for a panel's weights, each times a factor for its row and one for its column.
  struct Scaled {
    RowBlock<float> weights;
    const float* row_factors;
    const float* column_factors;
  };
  void (*add_column_sizes)(const Scaled&, float* sums);
  void (*add_row_sizes)(const Scaled&, float* sums);
  int64_t (*count_larger)(const Scaled&, float least);
  // Stores them, and the sum of b0 * b1 for each column.
  void (*store)(const Scaled&, float* weights, float* pairs);

  static const PairedLoops& Get();
};

}  // namespace scull::cpu
