#include "kernels/cpu/simd/activate.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "kernels/cpu/simd/instruction_sets.h"

namespace scull::cpu {
namespace {

struct Exact {
  Activation activation;
  double (*function)(double);
  double slack;  // Absolute, beside a few units in the last place.
};

using enum Activation::Kind;

const std::vector<Exact> kExact{
    {{kExp}, [](double x) { return std::exp(x); }, 1e-37},
    {{kSigmoid}, [](double x) { return 1 / (1 + std::exp(-x)); }, 1e-37},
    {{kSwish, 2}, [](double x) { return x / (1 + std::exp(-2 * x)); }, 1e-35},
    {{kTanh}, [](double x) { return std::tanh(x); }, 0},
    {{kGelu}, [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }, 1e-7},
    {{kGeluTanh},
     [](double x) {
       return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
     },
     1e-7},
    {{kClamp, -1, 6}, [](double x) { return std::clamp(x, -1.0, 6.0); }, 0},
    {{kLeakyRelu, 1.5}, [](double x) { return x > 0 ? x : 1.5 * x; }, 0},
    {{kHardSigmoid, 0.25, 0.5}, [](double x) { return std::clamp(x / 4 + 0.5, 0.0, 1.0); }, 0},
    {{kHardSwish, 0.125, 3, 6}, [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 8; }, 0},
};

std::vector<float> Arguments() {
  std::vector<float> arguments{0};
  for (int step = 0; step < 2000; ++step) {
    const auto size = static_cast<float>(88 * std::pow(0.99, step));
    arguments.insert(arguments.end(), {size, -size});
  }
  return arguments;
}

void ExpectNearExact(const Exact& exact) {
  const std::vector<float> x = Arguments();
  std::vector<float> got(x.size());
  Activate(exact.activation, x.data(), std::ssize(x), got.data());
  for (size_t i = 0; i < x.size(); ++i) {
    const double want = exact.function(x[i]);
    ASSERT_NEAR(got[i], want, 3e-7 * std::abs(want) + exact.slack) << "at " << x[i];
  }
  float nan = NAN;
  Activate(exact.activation, &nan, 1, &nan);
  EXPECT_TRUE(std::isnan(nan));
}

TEST(Activate, IsWithinAFewUnitsOfTheLastPlace) {
  for (const std::string& set : ListInstructionSets()) {
    UseInstructionSet(set);
    for (const Exact& exact : kExact) {
      SCOPED_TRACE(set + ", kind " + std::to_string(static_cast<int>(exact.activation.kind)));
      ExpectNearExact(exact);
    }
  }
  UseInstructionSet(ListInstructionSets()[0]);
}

TEST(Activate, Saturates) {
  const auto of = [](Activation::Kind kind, float x) {
    Activate({kind}, &x, 1, &x);
    return x;
  };
  EXPECT_EQ(of(kExp, -INFINITY), 0);
  EXPECT_EQ(of(kExp, 1000), INFINITY);
  EXPECT_EQ(of(kSigmoid, -1000), 0);
  EXPECT_EQ(of(kSigmoid, INFINITY), 1);
  EXPECT_EQ(of(kTanh, -INFINITY), -1);
  EXPECT_EQ(of(kGelu, 1e30F), 1e30F);
}

}  // namespace
}  // namespace scull::cpu
