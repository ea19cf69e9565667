#include <cmath>
#include <numeric>

#include "kernels/cpu/fill_tensor.h"
#include "kernels/cpu/optional_data.h"
#include "kernels/cpu/sequence/sequences.h"
#include "scull/kernel.h"

// The loss is the logarithm of a sum over all paths, less that of a sum over those that fit the labels. Both
// are taken in float64, as probabilities that are scaled anew at each step.
namespace scull::cpu {
namespace {

template <typename T>
class Paths {
 public:
  explicit Paths(const KernelContext& ctx)
      : ctx_(ctx),
        tags_(ctx.Input("Emission").shape().back()),
        weights_(ctx.cpu().Scratch<double>((tags_ + 2) * tags_)) {
    const std::span scores(ctx.Input("Transition").data<T>(), ctx.Input("Transition").size());
    largest_ = std::ranges::max(scores);
    std::ranges::transform(scores, weights_, [&](double score) { return std::exp(score - largest_); });
  }

  // Returns the logarithm of the sum. Adds `factor` times its gradients to those that are not null.
  double Sum(int64_t sequence, bool fits_labels, double factor = 0, T* emission_grad = nullptr,
             T* transition_grad = nullptr) const {
    const CpuContext::ScratchScope scope(ctx_.cpu());
    const Steps steps(ctx_, "Emission", "Length", 1, sequence);
    if (steps.count == 0) return 0;
    auto* emitted = ctx_.cpu().template Scratch<double>(steps.count * tags_);
    auto* forward = ctx_.cpu().template Scratch<double>(steps.count * tags_);
    double total = largest_ * static_cast<double>(steps.count + 1);
    for (int64_t step = 0; step < steps.count; ++step) {
      double* now = forward + step * tags_;
      total += Emit(steps[step], fits_labels, emitted + step * tags_);
      for (int64_t to = 0; to < tags_; ++to) now[to] = step == 0 ? weights_[to] : 0;
      for (int64_t from = 0; from < tags_ && step > 0; ++from) {
        for (int64_t to = 0; to < tags_; ++to) now[to] += now[from - tags_] * Onwards(from)[to];
      }
      std::transform(now, now + tags_, emitted + step * tags_, now, std::multiplies());
      total += std::log(Normalize(now));
    }
    if (factor != 0) AddGradients(steps, emitted, forward, factor, emission_grad, transition_grad);
    return total + std::log(Dot(forward + (steps.count - 1) * tags_, weights_ + tags_));
  }

 private:
  const double* Onwards(int64_t from) const { return weights_ + (from + 2) * tags_; }
  double Dot(const double* a, const double* b) const { return std::transform_reduce(a, a + tags_, b, 0.0); }

  double Normalize(double* values) const {
    const double sum = std::reduce(values, values + tags_);
    for (double& value : std::span(values, tags_)) value /= sum;
    return sum;
  }

  // Returns the logarithm of what the weights have been divided by.
  double Emit(int64_t row, bool fits_labels, double* weights) const {
    const T* scores = ctx_.Input("Emission").template data<T>() + row * tags_;
    const int64_t label = Integers(ctx_.Input("Label"))[row];
    if (fits_labels && label != ctx_.Int("ignore_index")) {
      SCULL_CHECK(label >= 0 && label < tags_, "Label holds {} at position {}, but there are {} tags", label,
                  row, tags_);
      for (int64_t tag = 0; tag < tags_; ++tag) weights[tag] = tag == label ? 1 : 0;
      return scores[label];
    }
    const double largest = *std::max_element(scores, scores + tags_);
    std::transform(scores, scores + tags_, weights, [=](double score) { return std::exp(score - largest); });
    return largest;
  }

  void AddGradients(const Steps& steps, double* emitted, const double* forward, double factor,
                    T* emission_grad, T* transition_grad) const {
    auto* backward = ctx_.cpu().template Scratch<double>(tags_);
    std::copy_n(weights_ + tags_, tags_, backward);
    for (int64_t step = steps.count - 1; step >= 0; --step) {
      const double* now = forward + step * tags_;
      const double* next = emitted + (step + 1) * tags_;  // By now, times what follows.
      const bool is_last = step == steps.count - 1;
      for (int64_t from = 0; from < tags_ && !is_last; ++from) backward[from] = Dot(Onwards(from), next);
      const double share = factor / Dot(now, backward);
      for (int64_t tag = 0; tag < tags_; ++tag) {
        const auto here = static_cast<T>(share * now[tag] * backward[tag]);
        if (emission_grad != nullptr) emission_grad[steps[step] * tags_ + tag] += here;
        if (transition_grad == nullptr) continue;
        if (step == 0) transition_grad[tag] += here;
        if (is_last) transition_grad[tags_ + tag] += here;
        for (int64_t to = 0; to < tags_ && !is_last && now[tag] != 0; ++to)
          transition_grad[(tag + 2) * tags_ + to] +=
              static_cast<T>(share * now[tag] * Onwards(tag)[to] * next[to]);
      }
      std::transform(backward, backward + tags_, emitted + step * tags_, emitted + step * tags_,
                     std::multiplies());
      Normalize(emitted + step * tags_);
    }
  }

  const KernelContext& ctx_;
  int64_t tags_;
  double* weights_;  // Laid out like Transition.
  double largest_;
};

template <typename T>
void CrfLoss(KernelContext& ctx) {
  const Paths<T> paths(ctx);
  Tensor& losses = ctx.Output("LogLikelihood");
  for (int64_t i = 0; i < losses.size(); ++i)
    losses.data<T>()[i] = static_cast<T>(paths.Sum(i, false) - paths.Sum(i, true));
}

template <typename T>
void CrfLossGrad(KernelContext& ctx) {
  ClearWanted(ctx, {"Emission@GRAD", "Transition@GRAD"});
  const Paths<T> paths(ctx);
  const Tensor& arriving = ctx.Input("LogLikelihood@GRAD");
  for (int64_t i = 0; i < arriving.size(); ++i) {
    for (const bool fits_labels : {false, true}) {
      paths.Sum(i, fits_labels, fits_labels ? -arriving.data<T>()[i] : arriving.data<T>()[i],
                DataOrNull<T>(ctx.OptionalOutput("Emission@GRAD")),
                DataOrNull<T>(ctx.OptionalOutput("Transition@GRAD")));
    }
  }
}

SCULL_REGISTER_TYPED_KERNEL(linear_chain_crf, Device::kCpu, CrfLoss, float, double);
SCULL_REGISTER_TYPED_KERNEL(linear_chain_crf_grad, Device::kCpu, CrfLossGrad, float, double);

}  // namespace
}  // namespace scull::cpu
