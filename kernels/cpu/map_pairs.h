#pragma once

#include <array>

#include "scull/op_context.h"

// Elementwise loops over two operands that broadcast. A function costs one flat loop for each dtype, as an
// operand that repeats is first written out, a stretch at a time.
namespace scull::cpu {

struct Pairs {
  const Tensor& x;
  const Tensor& y;
  std::array<Shape, 2> shapes;  // Theirs, at the result's rank.
};

struct PairStretch {
  const void* x;
  const void* y;
  const void* out_grad;  // For gradients only.
  int64_t count;
  void* out;
};

using PairLoop = void (*)(const PairStretch&);

template <typename T, auto kFunction>
void ResultLoop(const PairStretch& stretch) {
  const auto* x = static_cast<const T*>(stretch.x);
  const auto* y = static_cast<const T*>(stretch.y);
  auto* out = static_cast<decltype(kFunction(*x, *y))*>(stretch.out);
  for (int64_t i = 0, count = stretch.count; i < count; ++i) out[i] = kFunction(x[i], y[i]);
}

template <typename T, T (*kShare)(T, T, T)>
void ShareLoop(const PairStretch& stretch) {
  const auto* x = static_cast<const T*>(stretch.x);
  const auto* y = static_cast<const T*>(stretch.y);
  const auto* grads = static_cast<const T*>(stretch.out_grad);
  auto* __restrict out = static_cast<T*>(stretch.out);
  for (int64_t i = 0, count = stretch.count; i < count; ++i) out[i] = kShare(x[i], y[i], grads[i]);
}

// The operands have one dtype. `out_grad` has that too, and the shape of `out`.
void MapPairs(CpuContext& cpu, const Pairs& pairs, PairLoop loop, Tensor& out,
              const Tensor* out_grad = nullptr);

// Writes the gradients that are not null: each operand's shares of Out@GRAD, summed over its repeats.
void SumShares(const KernelContext& ctx, const Pairs& pairs, const std::array<PairLoop, 2>& loops,
               const std::array<Tensor*, 2>& grads);

// For one of kernels/binary_functions.h, and T float or double.
template <typename Function, typename T>
constexpr std::array<PairLoop, 2> kShareLoops{ShareLoop<T, Function::template GradX<T>>,
                                              ShareLoop<T, Function::template GradY<T>>};

// The same as MapPairs for float32, with one of simd/pair_blocks.h, which reads the operands where they lie.
struct BroadcastBlock;
using PairBlockFunction = void (*)(const BroadcastBlock& block, const float* x, const float* y, float* out);
void MapPairBlocks(CpuContext& cpu, const Pairs& pairs, PairBlockFunction map, Tensor& out);

}  // namespace scull::cpu
