#include "kernels/cpu/product/sliding_product.h"

#include <atomic>
#include <optional>
#include <span>

#include "kernels/cpu/grain.h"
#include "kernels/cpu/product/finish.h"
#include "kernels/cpu/simd/matrices.h"
#include "kernels/cpu/simd/mix.h"

namespace scull::cpu {
namespace {

constexpr int kPoints = 4;
constexpr int64_t kBlockRows = 8 * kRowUnit;

// (piece + sign * other piece) times a mix of the taps' weights, which is added to a point.
struct Term {
  int point;
  int piece;
  int other;
  float sign;
  MixFactors taps;
};

constexpr std::array<Term, 4> kTermsOfThree{{{0, 0, 2, -1, {1, 0, 0}},
                                             {1, 1, 2, 1, {0.5, 0.5, 0.5}},
                                             {2, 2, 1, -1, {0.5, -0.5, 0.5}},
                                             {3, 3, 1, -1, {0, 0, 1}}}};
constexpr std::array<Term, 3> kTermsOfTwo{
    {{0, 0, 1, -1, {1, 0, 0}}, {1, 1, 1, 0, {1, 1, 0}}, {3, 2, 1, -1, {0, 1, 0}}}};

// A window is cut into runs of three taps and of two. Calls visit(term, its run's first tap) for a point.
template <typename Visitor>
void ForEachTerm(int64_t taps, int point, const Visitor& visit) {
  for (int64_t first = 0; first < taps;) {
    const bool is_three = taps - first != 2 && taps - first != 4;
    for (const Term& term : is_three ? std::span<const Term>(kTermsOfThree) : kTermsOfTwo) {
      if (term.point == point) visit(term, first);
    }
    first += is_three ? 3 : 2;
  }
}

int64_t CountTerms(int64_t taps, int point) {
  int64_t count = 0;
  ForEachTerm(taps, point, [&](const Term&, int64_t) { ++count; });
  return count;
}

bool Repays(const GatheredMatrix<float>& windows, int64_t sequences, int64_t columns) {
  if (windows.taps() < 2 || windows.rows() < 4 * kRowUnit) return false;
  // Measured costs, in multiply-adds of vectors.
  constexpr double kPerMixedVector = 8;
  constexpr double kPerMix = 30;
  constexpr double kPerWeightVector = 24;
  const auto vectors = [lanes = Microkernel<float>::Get().lanes](int64_t count) {
    return static_cast<double>(DivideRoundingUp(count, lanes));
  };
  double terms = 0;
  for (int point = 0; point < kPoints; ++point)
    terms += static_cast<double>(CountTerms(windows.taps(), point));
  const double per_tap = static_cast<double>(windows.width()) * vectors(columns);
  const double per_pair = terms * (per_tap + kPerMixedVector * vectors(windows.width()) + kPerMix) +
                          kPoints * (kPerMixedVector * vectors(columns) + kPerMix);
  const double pairs = static_cast<double>(2 * windows.rows() + sequences) / 4;  // Every other length is odd.
  return pairs * per_pair + kPerWeightVector * terms * per_tap <
         0.9 * static_cast<double>(windows.rows() * windows.taps()) * per_tap;
}

class SlidingProduct {
 public:
  SlidingProduct(CpuContext& cpu, const GatheredMatrix<float>& windows, const MatrixView<float>& first_tap)
      : windows_(windows), columns_(first_tap.columns) {
    for (int point = 0; point < kPoints; ++point) {
      const int64_t count = CountTerms(windows.taps(), point);
      float* next = cpu.Scratch<float>(count * first_tap.size());
      MatrixView<float> mixed = first_tap;
      mixed.data = next;
      ForEachTerm(windows.taps(), point, [&](const Term& term, int64_t first) {
        const auto tap = [&](int i) { return first_tap.Next(std::min(first + i, windows.taps() - 1)).data; };
        mix_({tap(0), tap(1), tap(2)}, term.taps, first_tap.size(), next);
        next += first_tap.size();
      });
      if (count > 0) weights_[point] = Panels<float>::ForOneUse(cpu, mixed, count, windows.rows());
    }
  }

  void ComputeBlock(CpuContext& cpu, int64_t first, int64_t count, float* out) const {
    const CpuContext::ScratchScope scope(cpu);
    const Block block = FindPairs(cpu, first, count);
    // Room for the most pairs, so that other lengths in the same shape allocate nothing.
    float* products = cpu.Scratch<float>(kPoints * count * columns_);
    const auto product = [&](int point, int64_t pair) {
      return products + (point * std::ssize(block.pairs) + pair) * columns_;
    };
    for (int point = 0; point < kPoints; ++point) MultiplyPoint(cpu, block, point, product(point, 0));
    for (int64_t i = 0; const Pair& pair : block.pairs) {
      float* row = out + pair.row * columns_;
      mix_({product(0, i), product(1, i), product(2, i)}, {1, 1, 1}, columns_, row);
      if (pair.is_whole)
        mix_({product(1, i), product(2, i), product(3, i)}, {1, -1, 1}, columns_, row + columns_);
      ++i;
    }
  }

 private:
  struct Pair {
    int64_t row;
    bool is_whole;  // Else the next row is no neighbour, as at the end of a sequence.
  };
  struct Block {
    const float* const* pieces;
    int64_t rows;
    std::span<const Pair> pairs;
  };

  Block FindPairs(CpuContext& cpu, int64_t first, int64_t count) const {
    const float** pieces = cpu.Scratch<const float*>(windows_.taps() * count);
    windows_.Locate(first, count, pieces);
    Pair* pairs = cpu.Scratch<Pair>(count);
    size_t found = 0;
    for (int64_t row = 0; row < count;) {
      bool is_whole = row + 1 < count;
      for (int64_t tap = 1; tap < windows_.taps() && is_whole; ++tap)
        is_whole = pieces[tap * count + row] == pieces[(tap - 1) * count + row + 1];
      pairs[found++] = {row, is_whole};
      row += is_whole ? 2 : 1;
    }
    return {pieces, count, {pairs, found}};
  }

  void MultiplyPoint(CpuContext& cpu, const Block& block, int point, float* products) const {
    const int64_t pairs = std::ssize(block.pairs);
    const std::optional<Panels<float>>& weights = weights_[point];
    if (!weights) return void(std::fill_n(products, pairs * columns_, 0.0F));
    const CpuContext::ScratchScope scope(cpu);
    const int64_t taps = windows_.taps();
    const int64_t width = windows_.width();
    const int64_t depth = CountTerms(taps, point) * width;
    float* mixed = cpu.Scratch<float>(block.rows * depth);
    float* next = mixed;
    for (const Pair& pair : block.pairs) {
      // The piece behind the first window is the last of the second.
      const auto piece = [&](int64_t tap) {
        return block
            .pieces[std::min(tap, taps - 1) * block.rows + pair.row + (tap == taps && pair.is_whole ? 1 : 0)];
      };
      ForEachTerm(taps, point, [&](const Term& term, int64_t first) {
        const float* own = piece(first + term.piece);
        mix_({own, piece(first + term.other), own}, {1, term.sign, 0}, width, next);
        next += width;
      });
    }
    Multiply(cpu, DenseRows<float>({mixed, pairs, depth}), *weights, products, Write::kOverwrite);
  }

  Mix mix_ = ChooseMix();
  const GatheredMatrix<float>& windows_;
  int64_t columns_;
  std::array<std::optional<Panels<float>>, kPoints> weights_;
};

}  // namespace

bool TrySlidingProduct(CpuContext& cpu, const GatheredMatrix<float>& windows, int64_t sequences,
                       const MatrixView<float>& first_tap, float* out, const Epilogue<float>& epilogue) {
  const int64_t columns = first_tap.columns;
  if (!Repays(windows, sequences, columns)) return false;
  const CpuContext::ScratchScope scope(cpu);
  const SlidingProduct product(cpu, windows, first_tap);
  // The blocks decide which rows pair up, so they do not depend on the threads.
  const int64_t blocks = 2 * DivideRoundingUp(windows.rows(), 2 * kBlockRows);
  std::atomic<bool> is_finite = true;
  cpu.ParallelFor(blocks, 1, [&](const Part& part) {
    for (int64_t block = part.begin; block < part.end && is_finite; ++block) {
      const int64_t first = windows.rows() * block / blocks;
      const int64_t count = windows.rows() * (block + 1) / blocks - first;
      float* rows = out + first * columns;
      product.ComputeBlock(part.cpu, first, count, rows);
      if (!Matrices<float>::Get().is_finite(rows, count * columns)) is_finite = false;
      Finish({rows, count, columns, columns}, epilogue.At(0, first * columns), rows);
    }
  });
  return is_finite;
}

}  // namespace scull::cpu
