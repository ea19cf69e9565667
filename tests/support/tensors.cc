#include "tests/support/tensors.h"

#include <cmath>

#include "framework/elements.h"
#include "kernels/cpu/simd/instruction_sets.h"
#include "operators/complex_dtypes.h"

namespace scull::testing {

::testing::AssertionResult Matches(const Tensor& got, const Tensor& want, double tolerance) {
  if (got.type() != want.type()) {
    return ::testing::AssertionFailure() << Format("got {}, want {}", got.type(), want.type());
  }
  if (std::equal(got.bytes(), got.bytes() + got.byte_size(), want.bytes()))
    return ::testing::AssertionSuccess();
  if (IsComplex(want.dtype())) {
    const auto parts = [](const Tensor& complex) {
      return Tensor::Wrap({PartOf(complex.dtype()), {complex.size(), 2}},
                          const_cast<std::byte*>(complex.bytes()));
    };
    return Matches(parts(got), parts(want), tolerance);
  }
  Number largest = 0;
  for (int64_t i = 0; i < want.size(); ++i) {
    if (const Number value = ReadElement(want, i); std::isfinite(value))
      largest = std::max(largest, std::abs(value));
  }
  for (int64_t i = 0; i < want.size(); ++i) {
    const Number a = ReadElement(got, i);
    const Number b = ReadElement(want, i);
    if (a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= tolerance * largest) continue;
    return ::testing::AssertionFailure()
           << Format("element {} of {} is {}, want {}", i, want.type(), SpellNumber(a), SpellNumber(b));
  }
  return ::testing::AssertionSuccess();
}

TensorMap RunOnce(const Model& model, const TensorMap& feeds, const PlanOptions& options, int threads) {
  return Session(Plan(model, options), {.threads = threads}).Run(feeds);
}

void ForEachInstructionSet(const std::function<void()>& work) {
  for (const std::string& name : cpu::ListInstructionSets()) {
    SCOPED_TRACE(name);
    cpu::UseInstructionSet(name);
    ASSERT_EQ(cpu::CurrentInstructionSet(), name);
    work();
  }
  cpu::UseInstructionSet(cpu::ListInstructionSets().front());
}

}  // namespace scull::testing
