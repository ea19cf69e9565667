#pragma once

#include <cstdint>

namespace scull {

// A function of one float that the tuned kernels compute by the vector, and can apply to a result while it
// is still at hand.
struct Activation {
  enum class Kind : uint8_t {
    kNone,
    kRelu,
    kClamp,        // To [a, b].
    kLeakyRelu,    // a * x below zero.
    kHardSigmoid,  // a * x + b, clamped to [0, 1].
    kHardSwish,    // a * x times x + b, which is clamped to [0, c]. Then plus d.
    kSigmoid,
    kSwish,  // x * sigmoid(a * x)
    kTanh,
    kGelu,
    kGeluTanh,
    kExp,
  };

  Kind kind = Kind::kNone;
  float a = 0;
  float b = 0;
  float c = 0;
  float d = 0;

  // These cost no more than storing the result.
  bool is_cheap() const { return kind <= Kind::kHardSwish; }
  // Those that follow a batch_norm in common networks, or that are dear to differentiate.
  bool has_slope() const {
    return kind == Kind::kRelu || kind == Kind::kClamp || kind == Kind::kHardSwish || kind == Kind::kSwish ||
           kind == Kind::kGelu || kind == Kind::kGeluTanh;
  }
};

}  // namespace scull
