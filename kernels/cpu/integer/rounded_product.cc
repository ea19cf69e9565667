#include "kernels/cpu/integer/rounded_product.h"

#include <cmath>
#include <numeric>

#include "kernels/cpu/integer/round_rows.h"
#include "kernels/cpu/integer/word_product.h"

namespace scull::cpu {
namespace {

class RoundedRows final : public WordRows {
 public:
  RoundedRows(const GatheredMatrix<float>& left, const float* gains)
      : WordRows(left.rows(), kOneTap), left_(left), gains_(gains) {}

  Block Locate(CpuContext& cpu, int64_t first, int64_t count) const override {
    const float** pieces = cpu.Scratch<const float*>(left_.taps() * count);
    left_.Locate(first, count, pieces);
    const int64_t stride = RoundedStride(left_.taps() * left_.width());
    auto* terms = cpu.Scratch<int16_t>(count * stride);
    auto* steps = cpu.Scratch<float>(count);
    RoundRows({pieces, count, left_.taps(), left_.width(), gains_, terms, stride, steps});
    const std::byte** rows = cpu.Scratch<const std::byte*>(count);
    for (int64_t row = 0; row < count; ++row)
      rows[row] = reinterpret_cast<const std::byte*>(terms + row * stride);
    return {rows, steps};
  }

  Prefetch Foresee(int64_t first, int64_t count) const override {
    if (left_.taps() > 1) return {};
    const float* row = nullptr;
    left_.Locate(first, 1, &row);
    return {row, count * left_.width() * int64_t{sizeof(float)}};
  }

 private:
  const GatheredMatrix<float>& left_;
  const float* gains_;
};

// Calls visit(row, first column, its weights) for each row of each panel.
template <typename Visitor>
void ForEachRun(const Panels<float>& panels, int64_t depth, const Visitor& visit) {
  for (int64_t index = 0; index < panels.count(); ++index) {
    const Panels<float>::Panel panel = panels[index];
    for (int64_t row = 0; row < depth; ++row)
      visit(row, panel.first_column, std::span(panel.data + row * panel.stride, panel.columns));
  }
}

double Inverse(double size) { return size == 0 ? 0 : 1 / size; }

struct ColumnSizes {
  std::vector<double> lengths;
  std::vector<double> largest;
};

// Once each row is multiplied by its factor.
ColumnSizes MeasureColumns(const Panels<float>& panels, const std::vector<double>& factors) {
  ColumnSizes sizes{std::vector<double>(panels.columns()), std::vector<double>(panels.columns())};
  ForEachRun(panels, std::ssize(factors), [&](int64_t row, int64_t first, std::span<const float> weights) {
    const double factor = factors[row];
    for (size_t i = 0; i < weights.size(); ++i) {
      const double size = std::abs(factor * weights[i]);
      sizes.lengths[first + i] += size * size;
      sizes.largest[first + i] = std::max(sizes.largest[first + i], size);
    }
  });
  for (double& length : sizes.lengths) length = std::sqrt(length);
  return sizes;
}

// The length of each row, once the columns have one length.
std::vector<float> MeasureRows(const Panels<float>& panels, int64_t depth,
                               const std::vector<double>& lengths) {
  std::vector<double> factors(lengths.size());
  std::ranges::transform(lengths, factors.begin(), Inverse);
  std::vector<double> squares(depth);
  ForEachRun(panels, depth, [&](int64_t row, int64_t first, std::span<const float> weights) {
    squares[row] +=
        std::transform_reduce(weights.begin(), weights.end(), factors.begin() + first, 0.0, std::plus(),
                              [](double weight, double factor) { return weight * factor * weight * factor; });
  });
  // None is above 1, so that no input overflows by it.
  const double unit = Inverse(std::ranges::max(squares));
  std::vector<float> sizes(depth);
  std::ranges::transform(squares, sizes.begin(),
                         [=](double sum) { return static_cast<float>(std::sqrt(sum * unit)); });
  return sizes;
}

}  // namespace

std::unique_ptr<const RoundedWeights> RoundedWeights::From(const Panels<float>& panels, int64_t depth,
                                                           const Dots* dots) {
  if (dots == nullptr || depth > kMostRoundedTerms) return nullptr;
  const int64_t columns = panels.columns();
  std::vector<double> row_factors(depth, 1);
  ColumnSizes sizes = MeasureColumns(panels, row_factors);
  if (!std::ranges::all_of(sizes.lengths, [](double length) { return length < 1e30; })) return nullptr;
  std::vector<float> gains = MeasureRows(panels, depth, sizes.lengths);
  std::ranges::transform(gains, row_factors.begin(), Inverse);
  sizes = MeasureColumns(panels, row_factors);

  std::vector<double> column_factors(columns);
  std::vector<float> steps(columns);
  for (int64_t column = 0; column < columns; ++column) {
    const double step =
        std::max(sizes.lengths[column] / kRoundedLength, sizes.largest[column] / kLargestWeight);
    column_factors[column] = Inverse(step);
    steps[column] = static_cast<float>(step);
  }
  std::vector<int16_t> rounded(depth * columns);
  ForEachRun(panels, depth, [&](int64_t row, int64_t first, std::span<const float> weights) {
    constexpr double kNoFraction = 0x1.8p52;
    const double factor = row_factors[row];
    int16_t* to = rounded.data() + row * columns + first;
    for (size_t i = 0; i < weights.size(); ++i)
      to[i] =
          static_cast<int16_t>(weights[i] * factor * column_factors[first + i] + kNoFraction - kNoFraction);
  });
  std::vector<int64_t> terms(depth);
  for (int64_t row = 0; row < depth; ++row) terms[row] = row * columns;
  return std::make_unique<RoundedWeights>(
      WordPanels(*dots, IntegerWeights<int16_t>{rounded.data(), columns, 1, 1, terms}, 0), std::move(gains),
      std::move(steps));
}

void RoundedWeights::Multiply(CpuContext& cpu, const GatheredMatrix<float>& left,
                              const Destination<float>& out) const {
  cpu::Multiply(cpu, RoundedRows(left, gains_.data()), panels_,
                {.scale = steps_.data(),
                 .bias = out.epilogue.bias,
                 .residual = out.write == Write::kAccumulate ? out.first : out.epilogue.residual,
                 .activation = out.epilogue.activation,
                 .floats = out.first,
                 .stride = out.stride});
}

}  // namespace scull::cpu
