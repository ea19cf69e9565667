// Every op on the CUDA device against the CPU, forward and backward.
#include <cmath>

#include "framework/device_stream.h"
#include "framework/registry.h"
#include "tests/support/op_cases.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

using enum DType;

void ExpectCudaMatchesCpu(const OpCase& op_case, Draw& draw) {
  SCOPED_TRACE(ToString(op_case));
  Trial trial = MakeTrial(
      op_case, draw.Flip() ? std::vector<std::string>{"Filter", "Y", "W"} : std::vector<std::string>{});
  if (!trial.differentiable.empty()) trial = WithGradients(trial, {"out"}, draw);
  const TensorMap want = RunOnce(trial.model, trial.feeds, {.reference_kernels = true});
  const Plan plan(trial.model, {.device = Device::kCuda});
  const TensorMap got = Session(plan).Run(trial.feeds);
  const TensorMap again = Session(plan).Run(trial.feeds);
  for (const auto& [name, tensor] : want) {
    const double tolerance = tensor.dtype() == kFloat32 ? 2e-4 : tensor.dtype() == kFloat64 ? 1e-11 : 0;
    EXPECT_TRUE(Matches(got.at(name), tensor, tolerance)) << name;
    EXPECT_TRUE(Matches(again.at(name), got.at(name))) << name << " does not repeat";
  }
}

class CudaKernels : public ::testing::TestWithParam<std::string> {};

// An op that has no CUDA kernel still shows whether the copies around it are right.
TEST_P(CudaKernels, MatchTheCpuOnRandomCases) {
  internal::LoadCudaBackend();
  const int cases = internal::FindKernels(GetParam(), Device::kCuda).empty() ? 4 : 48;
  for (int seed = 1; seed <= cases; ++seed) {
    Draw draw(seed);
    const CaseSize size{draw.OneOf({kFloat32, kFloat64}), seed % 12 == 0 ? 30'000 : 1'000, true};
    ExpectCudaMatchesCpu(DrawCase(GetParam(), draw, size), draw);
  }
}

INSTANTIATE_TEST_SUITE_P(Ops, CudaKernels, ::testing::ValuesIn(OpsWithCases()),
                         [](const auto& test) { return test.param; });

TEST(CudaKernelsOfTheCoreOps, ServeEveryDTypeThatTheCpuDoes) {
  internal::LoadCudaBackend();
  for (const char* type : {"sequence_conv", "sequence_conv_grad", "expand_v2", "expand_v2_grad",
                           "sequence_mask", "concat", "concat_grad", "argsort", "argsort_grad"}) {
    EXPECT_EQ(internal::ListDTypes(internal::FindKernels(type, Device::kCuda)),
              internal::ListDTypes(internal::FindKernels(type, Device::kCpu)))
        << type;
  }
}

// On both sides of each length at which another sort takes over, with many ties.
TEST(CudaArgsort, IsStableAndOrdersNanAndZerosAsTheCpuDoes) {
  const Floats special{NAN, -NAN, INFINITY, -INFINITY, 0.0F, -0.0F, 1e-40F, 1, 1, -1};
  Draw draw(0);
  for (const int64_t length :
       {64, 65, 128, 129, 256, 257, 512, 513, 1024, 1025, 2048, 2049, 4096, 4097, 40'000}) {
    for (const DType dtype : {kFloat32, kFloat64, kInt32, kInt64}) {
      const bool is_strided = draw.Flip();
      Tensor x = draw.Values({dtype, is_strided ? Shape{length, 3} : Shape{3, length}});
      for (int64_t i = 0; i < x.size(); i += 3) {
        const float value = special[draw.Between(0, std::ssize(special) - 1)];
        if (dtype == kFloat32) x.data<float>()[i] = value;
        if (dtype == kFloat64) x.data<double>()[i] = value;
        if (dtype == kInt32) x.data<int32_t>()[i] = draw.OneOf({INT32_MIN, INT32_MAX});
        if (dtype == kInt64) x.data<int64_t>()[i] = draw.OneOf({INT64_MIN, INT64_MAX});
      }
      ExpectCudaMatchesCpu(
          {"argsort", {{"X", {x}}}, {{"axis", is_strided ? 0 : 1}, {"descending", draw.Flip()}}}, draw);
    }
  }
}

TEST(CudaKernelsAtSize, MatchTheCpu) {
  Draw draw(1);
  const auto values = [&](const Shape& shape, DType dtype = kFloat32) { return draw.Values({dtype, shape}); };
  OpCase many_pieces{"concat", {}, {{"axis", 1}}};
  for (int i = 0; i < 700; ++i) many_pieces.inputs["X"].push_back(values({3, i % 5}));
  for (const OpCase& op_case : std::vector<OpCase>{
           many_pieces,
           {"argsort", {{"X", {values({40, 5000})}}}},
           {"argsort", {{"X", {values({9000}, kFloat64)}}}},
           {"concat", {{"X", {values({50, 8}), values({50, 0}), values({50, 64})}}}, {{"axis", 1}}},
           {"expand_v2", {{"X", {values({2, 1})}}}, {{"shape", std::vector{2, 40'000}}}},
           {"expand_v2", {{"X", {values({5, 1}, kBool)}}}, {{"shape", std::vector{3, 5, 48}}}},
           {"expand_v2", {{"X", {values({1, 7, 1})}}}, {{"shape", std::vector{300, 7, 20}}}},
           {"softmax", {{"X", {values({3, 2000, 2})}}}, {{"axis", 1}}},
           {"lookup_table_v2", {{"W", {values({9, 4})}}, {"Ids", {draw.Values({kInt64, {5000}}, 0, 8)}}}},
       }) {
    ExpectCudaMatchesCpu(op_case, draw);
  }
}

TEST(CudaKernelsOnSpecialValues, MatchTheCpu) {
  const Floats special{NAN, INFINITY, -INFINITY, -0.0F, 1e-40F, 2.5F};
  for (const char* type : {"relu", "tanh", "softmax", "sequence_pool", "sequence_conv", "sequence_mask"}) {
    for (int seed = 0; seed < 24; ++seed) {
      Draw draw(seed);
      OpCase op_case = DrawCase(type, draw, {kFloat32, 400});
      if (op_case.type == "sequence_mask") op_case.attrs.at("maxlen") = 9;
      Tensor& x = op_case.inputs.at("X")[0];
      if (x.size() > 0) x.data<float>()[draw.Between(0, x.size() - 1)] = special[seed % special.size()];
      ExpectCudaMatchesCpu(op_case, draw);
    }
  }
}

}  // namespace
}  // namespace scull::testing
