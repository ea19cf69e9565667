#pragma once

#include <array>
#include <vector>

#include "operators/fused/activation.h"
#include "scull/op_context.h"

// The ops that compute an Activation of X.
namespace scull {

struct ActivationOp {
  std::string_view type;
  Activation (*read)(const OpContext&);
};

namespace internal {

template <Activation::Kind kKind>
Activation Plain(const OpContext& /*ctx*/) {
  return {kKind, 1};
}

inline Activation WithNumbers(Activation::Kind kind, double a, double b = 0, double c = 0) {
  return {kind, static_cast<float>(a), static_cast<float>(b), static_cast<float>(c)};
}

constexpr auto ListActivationOps() {
  using enum Activation::Kind;
  using Context = const OpContext&;
  return std::to_array<ActivationOp>({
      {"relu", Plain<kRelu>},
      {"sigmoid", Plain<kSigmoid>},
      {"silu", Plain<kSwish>},
      {"tanh", Plain<kTanh>},
      {"exp", Plain<kExp>},
      {"gelu", [](Context ctx) { return Activation{ctx.Bool("approximate") ? kGeluTanh : kGelu}; }},
      {"swish", [](Context ctx) { return WithNumbers(kSwish, ctx.Float("beta")); }},
      {"relu6", [](Context ctx) { return WithNumbers(kClamp, 0, ctx.Float("threshold")); }},
      {"clip", [](Context ctx) { return WithNumbers(kClamp, ctx.Float("min"), ctx.Float("max")); }},
      {"leaky_relu", [](Context ctx) { return WithNumbers(kLeakyRelu, ctx.Float("alpha")); }},
      {"hard_sigmoid",
       [](Context ctx) { return WithNumbers(kHardSigmoid, ctx.Float("slope"), ctx.Float("offset")); }},
      {"hard_swish",
       [](Context ctx) {
         return WithNumbers(kHardSwish, 1 / ctx.Float("scale"), ctx.Float("offset"), ctx.Float("threshold"));
       }},
  });
}

}  // namespace internal

inline constexpr auto kActivationOps = internal::ListActivationOps();

// As an attribute of the ops that passes bring in.
inline std::vector<float> EncodeActivation(const Activation& activation) {
  return {static_cast<float>(activation.kind), activation.a, activation.b, activation.c, activation.d};
}

inline Activation DecodeActivation(std::span<const double> numbers) {
  const auto at = [&](size_t index) { return static_cast<float>(numbers[index]); };
  return {static_cast<Activation::Kind>(numbers[0]), at(1), at(2), at(3), at(4)};
}

}  // namespace scull
