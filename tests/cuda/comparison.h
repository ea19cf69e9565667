#pragma once

#include <cmath>

#include "operators/complex_dtypes.h"
#include "tests/support/op_cases.h"
#include "tests/support/tensors.h"

namespace scull::testing {

inline void ExpectCudaMatchesCpu(const OpCase& op_case, Draw& draw) {
  SCOPED_TRACE(ToString(op_case));
  Trial trial = MakeTrial(
      op_case, draw.Flip() ? std::vector<std::string>{"Filter", "Y", "W"} : std::vector<std::string>{});
  if (!trial.differentiable.empty()) trial = WithGradients(trial, trial.differentiated, draw);
  const TensorMap want = RunOnce(trial.model, trial.feeds, {.reference_kernels = true});
  const Plan plan(trial.model, {.device = Device::kCuda});
  const TensorMap got = Session(plan).Run(trial.feeds);
  const TensorMap again = Session(plan).Run(trial.feeds);
  for (const auto& [name, tensor] : want) {
    const DType part = PartOf(tensor.dtype());
    const double tolerance = part == DType::kFloat32 ? 2e-4 : part == DType::kFloat64 ? 1e-11 : 0;
    EXPECT_TRUE(Matches(got.at(name), tensor, tolerance)) << name;
    EXPECT_TRUE(Matches(again.at(name), got.at(name))) << name << " does not repeat";
  }
}

// A third of the elements are among a few extremes, so there are many ties.
inline Tensor WithExtremes(Draw& draw, DType dtype, const Shape& shape) {
  using enum DType;
  const Floats special{NAN, -NAN, INFINITY, -INFINITY, 0.0F, -0.0F, 1e-40F, 1, 1, -1};
  Tensor x = draw.Values({dtype, shape});
  for (int64_t i = 0; i < x.size(); i += 3) {
    const float value = special[draw.Between(0, std::ssize(special) - 1)];
    if (dtype == kFloat32) x.data<float>()[i] = value;
    if (dtype == kFloat64) x.data<double>()[i] = value;
    if (dtype == kInt32) x.data<int32_t>()[i] = draw.OneOf({INT32_MIN, INT32_MAX});
    if (dtype == kInt64) x.data<int64_t>()[i] = draw.OneOf({INT64_MIN, INT64_MAX});
  }
  return x;
}

}  // namespace scull::testing
