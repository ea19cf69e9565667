#include "kernels/cpu/norm/channel_passes.h"

#include "kernels/cpu/grain.h"
#include "kernels/cpu/simd/activate.h"
#include "kernels/cpu/simd/channel_norms.h"

namespace scull::cpu {
namespace {

// Calls visit(channel, begin, end) for each run of elements. Each channel belongs to one thread.
template <typename Visitor>
void ForEachRun(CpuContext& cpu, const AxisSplit& split, const Visitor& visit) {
  if (split.lanes() == 0) return;
  cpu.ParallelFor(split.length, GrainForBytes(4 * split.lanes()), [&](const Part& part) {
    for (int64_t outer = 0; outer < split.outer; ++outer) {
      for (int64_t channel = part.begin; channel < part.end; ++channel) {
        const int64_t begin = (outer * split.length + channel) * split.inner;
        visit(channel, begin, begin + split.inner);
      }
    }
  });
}

// For each channel, the sum of term(channel, i), over `divisor`.
template <typename Term>
void SumChannels(CpuContext& cpu, const AxisSplit& split, int64_t divisor, double* sums, const Term& term) {
  std::fill_n(sums, split.length, 0.0);
  ForEachRun(cpu, split, [&](int64_t channel, int64_t begin, int64_t end) {
    std::array<double, 4> chains{};  // They hide the latency of an addition.
    for (; begin + std::ssize(chains) <= end; begin += chains.size()) {
      for (int i = 0; i < std::ssize(chains); ++i) chains[i] += term(channel, begin + i);
    }
    for (; begin < end; ++begin) chains[0] += term(channel, begin);
    sums[channel] += (chains[0] + chains[1]) + (chains[2] + chains[3]);
  });
  for (int64_t c = 0; c < split.length; ++c) sums[c] /= static_cast<double>(divisor);
}

// Rows are summed in float32 within a chunk, and chunks in float64 and in their order, whatever the threads.
class Chunks {
 public:
  explicit Chunks(const TunedPasses& passes)
      : passes_(passes),
        width_(passes.split.length),
        rows_(std::clamp<int64_t>(kElements / width_ / 8 * 8, 32, 256)) {}

  int64_t count() const { return DivideRoundingUp(passes_.split.outer, rows_); }
  int64_t size() const { return rows_ * width_; }
  RowBlock<float> operator[](int64_t chunk) const {
    return {passes_.x + chunk * size(), std::min(rows_, passes_.split.outer - chunk * rows_), width_, width_};
  }

  // Calls visit(chunk, its rows, their offset, room for as many).
  template <typename Visitor>
  void ForEach(const Visitor& visit) const {
    passes_.cpu.ParallelFor(count(), GrainForBytes(4 * size()), [&](const Part& part) {
      float* room = part.cpu.Scratch<float>((*this)[0].rows * width_);
      for (int64_t chunk = part.begin; chunk < part.end; ++chunk)
        visit(chunk, (*this)[chunk], chunk * size(), room);
    });
  }

 private:
  static constexpr int64_t kElements = 4096;  // A few such blocks stay in the first-level cache.

  const TunedPasses& passes_;
  int64_t width_;
  int64_t rows_;
};

}  // namespace

template <typename T>
void PlainPasses<T>::Measure(double* means, double* variances) const {
  SumChannels(cpu, split, split.lanes(), means, [values = x](int64_t /*c*/, int64_t i) { return values[i]; });
  SumChannels(cpu, split, split.lanes(), variances, [means, values = x](int64_t c, int64_t i) {
    return (values[i] - means[c]) * (values[i] - means[c]);
  });
}

template <typename T>
void PlainPasses<T>::Normalize(const ChannelNorm<T>& norm, T* y) const {
  ForEachRun(cpu, split, [&](int64_t c, int64_t begin, int64_t end) {
    std::transform(x + begin, x + end, y + begin,
                   [mean = norm.mean[c], gain = norm.gain[c], bias = norm.bias[c]](T value) {
                     return (value - mean) * gain + bias;
                   });
  });
}

template <typename T>
const T* PlainPasses<T>::SumGrads(const ChannelNorm<T>& norm, const T* y_grad, double* sums, double* moments,
                                  T* /*x_grad*/) const {
  SumChannels(cpu, split, 1, sums, [=](int64_t /*c*/, int64_t i) { return y_grad[i]; });
  SumChannels(cpu, split, 1, moments, [y_grad, norm, values = x](int64_t c, int64_t i) {
    return y_grad[i] * (values[i] - norm.mean[c]);
  });
  return y_grad;
}

template <typename T>
void PlainPasses<T>::Propagate(const ChannelNorm<T>& norm, const T* y_grad, const T* slope, const T* offset,
                               T* x_grad) const {
  ForEachRun(cpu, split, [&](int64_t c, int64_t begin, int64_t end) {
    const T gain = norm.gain[c];
    if (slope == nullptr)
      return void(
          std::transform(y_grad + begin, y_grad + end, x_grad + begin, [=](T grad) { return grad * gain; }));
    std::transform(y_grad + begin, y_grad + end, x + begin, x_grad + begin,
                   [gain, mean = norm.mean[c], own = slope[c], shift = offset[c]](T grad, T value) {
                     return grad * gain + ((value - mean) * own + shift);
                   });
  });
}

template struct PlainPasses<float>;
template struct PlainPasses<double>;

// One pass over memory does, as each chunk is measured from its own first row.
void TunedPasses::Measure(double* means, double* variances) const {
  const Chunks chunks(*this);
  const int64_t width = split.length;
  float* parts = cpu.Scratch<float>(2 * chunks.count() * width);
  chunks.ForEach([&](int64_t chunk, const RowBlock<float>& rows, int64_t /*offset*/, float* /*room*/) {
    SumMoments(rows, rows.first, nullptr, parts + 2 * chunk * width, parts + (2 * chunk + 1) * width);
  });
  std::fill_n(means, width, 0.0);
  std::fill_n(variances, width, 0.0);
  for (int64_t chunk = 0; chunk < chunks.count(); ++chunk, parts += 2 * width) {
    const RowBlock<float> rows = chunks[chunk];
    for (int64_t c = 0; c < width; ++c) {
      const double shift = double{rows.first[c]} - x[c];
      const double sum = parts[c] + shift * static_cast<double>(rows.rows);
      means[c] += sum;
      variances[c] += parts[width + c] + shift * (parts[c] + sum);
    }
  }
  for (int64_t c = 0; c < width; ++c) {
    const double shift = means[c] / static_cast<double>(split.outer);
    means[c] = x[c] + shift;
    variances[c] = std::max(variances[c] / static_cast<double>(split.outer) - shift * shift, 0.0);
  }
}

void TunedPasses::Normalize(const ChannelNorm<float>& norm, float* y) const {
  Chunks(*this).ForEach([&](int64_t /*chunk*/, const RowBlock<float>& rows, int64_t offset, float* /*room*/) {
    MapChannels(rows, {norm.mean, norm.gain, norm.bias}, nullptr, y + offset);
    Activate(activation, y + offset, rows.rows * rows.width, y + offset);
  });
}

const float* TunedPasses::SumGrads(const ChannelNorm<float>& norm, const float* y_grad, double* sums,
                                   double* moments, float* x_grad) const {
  const Chunks chunks(*this);
  const int64_t width = split.length;
  const bool activates = activation.kind != Activation::Kind::kNone;
  float* parts = cpu.Scratch<float>(2 * chunks.count() * width);
  chunks.ForEach([&](int64_t chunk, const RowBlock<float>& rows, int64_t offset, float* room) {
    float* through = x_grad != nullptr ? x_grad + offset : room;
    if (activates) {
      MapChannels(rows, {norm.mean, norm.gain, norm.bias}, nullptr, room);
      MultiplyBySlope(activation, room, y_grad + offset, rows.rows * width, through);
    }
    SumMoments(rows, norm.mean, activates ? through : y_grad + offset, parts + 2 * chunk * width,
               parts + (2 * chunk + 1) * width);
  });
  std::fill_n(sums, width, 0.0);
  std::fill_n(moments, width, 0.0);
  for (int64_t chunk = 0; chunk < chunks.count(); ++chunk, parts += 2 * width) {
    std::transform(sums, sums + width, parts, sums, std::plus());
    std::transform(moments, moments + width, parts + width, moments, std::plus());
  }
  return activates ? x_grad : y_grad;
}

void TunedPasses::Propagate(const ChannelNorm<float>& norm, const float* y_grad, const float* slope,
                            const float* offset, float* x_grad) const {
  float* zeros = cpu.Scratch<float>(split.length);
  std::fill_n(zeros, split.length, 0.0F);
  Chunks(*this).ForEach([&](int64_t /*chunk*/, const RowBlock<float>& rows, int64_t at, float* /*room*/) {
    slope != nullptr ? MapChannels(rows, {norm.mean, slope, offset, norm.gain}, y_grad + at, x_grad + at)
                     : MapChannels({y_grad + at, rows.rows, rows.width, rows.stride},
                                   {zeros, norm.gain, zeros}, nullptr, x_grad + at);
  });
}

}  // namespace scull::cpu
