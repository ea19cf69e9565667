#pragma once

#include <array>
#include <cmath>

#include "scull/op_context.h"

// What each optimizer does to one element, on either device. A rule is made from an op on the host. Begin
// then reads its scalars, on the device that holds them.
namespace scull::update {

struct Slots {
  Name input;
  Name output;
};

// The parameter and its moments, which a rule updates in place.
template <typename T>
using Arrays = std::array<T*, 3>;

template <typename T>
struct Rule {
  using Element = T;

  explicit Rule(const OpContext& ctx) {
    if (const Tensor* given = ctx.OptionalInput("LearningRate")) stored_rate = given->data<T>();
  }
  constexpr void Begin() { rate = stored_rate != nullptr ? *stored_rate : 1; }

  const T* stored_rate = nullptr;
  T rate = 0;
  bool is_skipped = false;
  bool moves_without_gradient = true;
};

template <typename T>
struct Sgd : Rule<T> {
  static constexpr std::array<Slots, 1> kSlots{{{"Param", "ParamOut"}}};

  explicit Sgd(const OpContext& ctx) : Rule<T>(ctx) { this->moves_without_gradient = false; }
  constexpr void operator()(const Arrays<T>& arrays, int64_t at, T grad) const {
    arrays[0][at] -= this->rate * grad;
  }
};

template <typename T>
struct Momentum : Rule<T> {
  static constexpr std::array<Slots, 2> kSlots{{{"Param", "ParamOut"}, {"Velocity", "VelocityOut"}}};

  explicit Momentum(const OpContext& ctx)
      : Rule<T>(ctx),
        mu(ctx.Float("mu")),
        rescale(ctx.Float("rescale_grad")),
        decay(ctx.String("regularization_method").empty() ? 0 : ctx.Float("regularization_coeff")),
        is_nesterov(ctx.Bool("use_nesterov")) {}

  constexpr void operator()(const Arrays<T>& arrays, int64_t at, T grad) const {
    const T param = arrays[0][at];
    grad = rescale * grad + decay * param;
    const T velocity = arrays[1][at] = mu * arrays[1][at] + grad;
    arrays[0][at] = param - this->rate * (is_nesterov ? grad + mu * velocity : velocity);
  }

  T mu;
  T rescale;
  T decay;
  bool is_nesterov;
};

template <typename T>
struct Adagrad : Rule<T> {
  static constexpr std::array<Slots, 2> kSlots{{{"Param", "ParamOut"}, {"Moment", "MomentOut"}}};

  explicit Adagrad(const OpContext& ctx) : Rule<T>(ctx), epsilon(ctx.Float("epsilon")) {
    this->moves_without_gradient = false;
  }

  constexpr void operator()(const Arrays<T>& arrays, int64_t at, T grad) const {
    const T squares = arrays[1][at] += grad * grad;
    arrays[0][at] -= this->rate * grad / (std::sqrt(squares) + epsilon);
  }

  T epsilon;
};

template <typename T>
struct Adadelta : Rule<T> {
  static constexpr std::array<Slots, 3> kSlots{{{"Param", "ParamOut"},
                                                {"AvgSquaredGrad", "AvgSquaredGradOut"},
                                                {"AvgSquaredUpdate", "AvgSquaredUpdateOut"}}};

  explicit Adadelta(const OpContext& ctx)
      : Rule<T>(ctx), rho(ctx.Float("rho")), epsilon(ctx.Float("epsilon")) {}

  constexpr void operator()(const Arrays<T>& arrays, int64_t at, T grad) const {
    const T squared_grad = arrays[1][at] = rho * arrays[1][at] + (1 - rho) * grad * grad;
    const T squared_change = arrays[2][at];
    const T change = grad * std::sqrt((squared_change + epsilon) / (squared_grad + epsilon));
    arrays[2][at] = rho * squared_change + (1 - rho) * change * change;
    arrays[0][at] -= this->rate * change;
  }

  T rho;
  T epsilon;
};

template <typename T>
struct Adam : Rule<T> {
  static constexpr std::array<Slots, 3> kSlots{
      {{"Param", "ParamOut"}, {"Moment1", "Moment1Out"}, {"Moment2", "Moment2Out"}}};

  struct Power {
    const T* before;
    T* after;
  };

  explicit Adam(const KernelContext& ctx)
      : Rule<T>(ctx),
        beta1(ctx.Float("beta1")),
        beta2(ctx.Float("beta2")),
        epsilon(ctx.Float("epsilon")),
        power1{ctx.Input("Beta1Pow").data<T>(), ctx.Output("Beta1PowOut").data<T>()},
        power2{ctx.Input("Beta2Pow").data<T>(), ctx.Output("Beta2PowOut").data<T>()} {
    const Tensor* skip = ctx.OptionalInput("SkipUpdate");
    this->is_skipped = skip != nullptr && *skip->bytes() != std::byte{0};
    this->moves_without_gradient = !ctx.Bool("lazy_mode");
    powers_advance = !this->is_skipped && !ctx.Bool("use_global_beta_pow");
  }

  // The corrections for the moments' bias move into the rate and epsilon.
  constexpr void Begin() {
    Rule<T>::Begin();
    const T correction = std::sqrt(1 - *power2.before);
    this->rate *= correction / (1 - *power1.before);
    epsilon *= correction;
  }

  constexpr void operator()(const Arrays<T>& arrays, int64_t at, T grad) const {
    const T mean = arrays[1][at] = beta1 * arrays[1][at] + (1 - beta1) * grad;
    const T squares = arrays[2][at] = beta2 * arrays[2][at] + (1 - beta2) * grad * grad;
    arrays[0][at] -= this->rate * (mean / (std::sqrt(squares) + epsilon));
  }

  // Once, after all elements.
  constexpr void Finish() const {
    *power1.after = *power1.before * (powers_advance ? beta1 : 1);
    *power2.after = *power2.before * (powers_advance ? beta2 : 1);
  }

  T beta1;
  T beta2;
  T epsilon;
  Power power1;
  Power power2;
  bool powers_advance;
};

template <typename T>
struct AdamW : Adam<T> {
  explicit AdamW(const KernelContext& ctx)
      : Adam<T>(ctx), decay(ctx.Bool("with_decay") ? ctx.Float("coeff") : 0) {}

  constexpr void Begin() {
    Adam<T>::Begin();
    decay *= *this->stored_rate;
  }

  constexpr void operator()(const Arrays<T>& arrays, int64_t at, T grad) const {
    arrays[0][at] -= decay * arrays[0][at];
    Adam<T>::operator()(arrays, at, grad);
  }

  T decay;
};

// The outputs, with the inputs' values. In training they are the inputs, and `copy` is not called.
template <typename Rule, typename Copy>
Arrays<typename Rule::Element> CarryOver(const KernelContext& ctx, const Copy& copy) {
  Arrays<typename Rule::Element> arrays{};
  for (size_t i = 0; i < Rule::kSlots.size(); ++i) {
    const Tensor& before = ctx.Input(Rule::kSlots[i].input);
    Tensor& after = ctx.Output(Rule::kSlots[i].output);
    if (before.bytes() != after.bytes()) copy(before, after);
    arrays[i] = after.data<typename Rule::Element>();
  }
  return arrays;
}

}  // namespace scull::update
