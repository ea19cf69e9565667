#include <cmath>

#include "kernels/cpu/fill_tensor.h"
#include "kernels/cpu/optional_data.h"
#include "kernels/cpu/sequence/sequences.h"
#include "kernels/cpu/simd/float_math.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();

double LogAdd(double a, double b) {
  return a < b ? LogAdd(b, a) : b == kImpossible ? a : a + std::log1p(std::exp(b - a));
}

// A label's tokens with a blank around each, which are the states that an alignment passes through.
class Lattice {
 public:
  Lattice(const KernelContext& ctx, CpuContext& cpu, int64_t sequence) {
    const Steps tokens(ctx, "Label", "LabelLength", 1, sequence);
    const int64_t classes = ctx.Input("Logits").shape().back();
    const int64_t blank = ctx.Int("blank");
    states_ = {cpu.Scratch<int64_t>(2 * tokens.count + 1), static_cast<size_t>(2 * tokens.count + 1)};
    std::ranges::fill(states_, blank);
    for (int64_t i = 0; i < tokens.count; ++i) {
      const int64_t token = states_[2 * i + 1] = Integers(ctx.Input("Label"))[tokens[i]];
      SCULL_CHECK(token >= 0 && token < classes, "Label holds {} for sequence {}, but there are {} classes",
                  token, sequence, classes);
      least_steps_ += i > 0 && token == states_[2 * i - 1] ? 2 : 1;
    }
  }

  int64_t size() const { return std::ssize(states_); }
  int64_t least_steps() const { return least_steps_; }
  int64_t operator[](int64_t state) const { return states_[state]; }

  // The logarithm of the sum over the states that can come just before this one, or with a direction of -1
  // after it.
  double Gather(const double* neighbours, int64_t state, int64_t direction) const {
    const auto exists = [&](int64_t distance) {
      return state - distance * direction >= 0 && state - distance * direction < size();
    };
    const double sum = LogAdd(neighbours[state], exists(1) ? neighbours[state - direction] : kImpossible);
    return exists(2) && states_[state] != states_[state - 2 * direction]
               ? LogAdd(sum, neighbours[state - 2 * direction])
               : sum;
  }

 private:
  std::span<int64_t> states_;
  int64_t least_steps_ = 0;
};

// Returns the loss. `grads` starts at the sequence's first row, and has its rows `grad_stride` apart.
template <typename T>
double AlignSequence(CpuContext& cpu, const Lattice& lattice, const T* logits, const Steps& steps,
                     int64_t classes, T* grads, int64_t grad_stride) {
  const int64_t states = lattice.size();
  auto* emitted = cpu.Scratch<double>(steps.count * states);
  auto* forward = cpu.Scratch<double>(steps.count * states);
  for (int64_t step = 0; step < steps.count; ++step) {
    const T* scores = logits + steps[step] * classes;
    T* probabilities = grads + step * grad_stride;
    FloatMath<T>::Get().softmax(scores, {1, classes, 1}, probabilities);
    const auto best = std::max_element(scores, scores + classes) - scores;
    const double log_sum = scores[best] - std::log(static_cast<double>(probabilities[best]));
    for (int64_t state = 0; state < states; ++state) {
      const int64_t at = step * states + state;
      emitted[at] = scores[lattice[state]] - log_sum;
      forward[at] = emitted[at] + (step > 0    ? lattice.Gather(forward + (step - 1) * states, state, 1)
                                   : state < 2 ? 0
                                               : kImpossible);
    }
  }
  const double* end = forward + steps.count * states;
  const double total = LogAdd(end[-1], states > 1 ? end[-2] : kImpossible);
  // Each row of `emitted` becomes the sums over the rest of the alignments.
  for (int64_t step = steps.count - 1; step >= 0; --step) {
    for (int64_t state = 0; state < states; ++state) {
      const double rest = step + 1 < steps.count ? lattice.Gather(emitted + (step + 1) * states, state, -1)
                          : state >= states - 2  ? 0
                                                 : kImpossible;
      grads[step * grad_stride + lattice[state]] -=
          static_cast<T>(std::exp(forward[step * states + state] + rest - total));
      emitted[step * states + state] += rest;
    }
  }
  return -total;
}

template <typename T>
void Ctc(KernelContext& ctx) {
  const Tensor& logits = ctx.Input("Logits");
  const int64_t classes = logits.shape().back();
  const int64_t sequences = ctx.Output("Loss").size();
  T* all_grads = DataOrNull<T>(ctx.OptionalOutput("WarpCTCGrad"));
  ClearWanted(ctx, {"Loss", "WarpCTCGrad"});
  ctx.cpu().ParallelFor(sequences, 1, [&](const Part& part) {
    for (int64_t i = part.begin; i < part.end; ++i) {
      const CpuContext::ScratchScope scope(part.cpu);
      const Steps steps(ctx, "Logits", "LogitsLength", 0, i);
      const Lattice lattice(ctx, part.cpu, i);
      SCULL_CHECK(lattice.least_steps() <= steps.count || !ctx.Bool("refuses_long_labels"),
                  "a label needs {} steps, but the model gives only {}", lattice.least_steps(), steps.count);
      if (steps.count == 0 || lattice.least_steps() > steps.count) continue;
      T* grads = all_grads != nullptr ? all_grads + i * classes : part.cpu.Scratch<T>(classes);
      ctx.Output("Loss").data<T>()[i] =
          static_cast<T>(AlignSequence(part.cpu, lattice, logits.data<T>(), steps, classes, grads,
                                       all_grads != nullptr ? sequences * classes : 0));
    }
  });
}

template <typename T>
void CtcGrad(KernelContext& ctx) {
  const Tensor& slopes = ctx.Input("WarpCTCGrad");
  const auto [longest, sequences, classes] =
      std::array{slopes.shape()[0], slopes.shape()[1], slopes.shape()[2]};
  ClearWanted(ctx, {"Logits@GRAD"});
  for (int64_t i = 0; i < sequences; ++i) {
    const Steps steps(ctx, "Logits", "LogitsLength", 0, i);
    SCULL_CHECK(steps.count <= longest, "sequence {} has {} steps, but WarpCTCGrad has {}", i, steps.count,
                longest);
    const T factor =
        ctx.Input("Loss@GRAD").data<T>()[i] / static_cast<T>(ctx.Bool("norm_by_times") ? steps.count : 1);
    for (int64_t step = 0; step < steps.count; ++step) {
      const T* from = slopes.data<T>() + (step * sequences + i) * classes;
      std::transform(from, from + classes, ctx.Output("Logits@GRAD").data<T>() + steps[step] * classes,
                     [=](T slope) { return slope * factor; });
    }
  }
}

SCULL_REGISTER_TYPED_KERNEL(warpctc, Device::kCpu, Ctc, float, double);
SCULL_REGISTER_TYPED_KERNEL(warpctc_grad, Device::kCpu, CtcGrad, float, double);

}  // namespace
}  // namespace scull::cpu
