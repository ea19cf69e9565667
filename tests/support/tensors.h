#pragma once

#include <gmock/gmock.h>

#include <string>

#include "scull/session.h"

namespace scull::testing {

using Floats = std::vector<float>;
using Longs = std::vector<int64_t>;

// Types must be equal, and so must elements, within `tolerance` times the largest in `want`. NaN matches NaN.
::testing::AssertionResult Matches(const Tensor& got, const Tensor& want, double tolerance = 0);

TensorMap RunOnce(const Model& model, const TensorMap& feeds, const PlanOptions& options = {},
                  int threads = 1);

// The message of the Error that `work` throws.
template <typename Work>
std::string ErrorOf(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

#define EXPECT_ERROR(statement, fragment) \
  EXPECT_THAT(::scull::testing::ErrorOf([&] { statement; }), ::testing::HasSubstr(fragment))

// Runs `work` once for each instruction set of this processor.
void ForEachInstructionSet(const std::function<void()>& work);

}  // namespace scull::testing
