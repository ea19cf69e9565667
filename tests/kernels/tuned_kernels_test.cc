// Every tuned kernel against its reference, forward and backward, on each instruction set.
#include <cmath>

#include "framework/registry.h"
#include "tests/support/op_cases.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

// The default kernels, on each instruction set and with one or more threads, against one run of another plan.
void ExpectSameAs(const PlanOptions& other, const OpCase& op_case, Draw& draw) {
  SCOPED_TRACE(ToString(op_case));
  // Stored weights are packed when the plan is made, and fed ones on each run.
  Trial trial =
      MakeTrial(op_case, draw.Flip() ? std::vector<std::string>{"Filter", "Y"} : std::vector<std::string>{});
  if (!trial.differentiable.empty()) trial = WithGradients(trial, trial.differentiated, draw);
  const TensorMap want = RunOnce(trial.model, trial.feeds, other);
  ForEachInstructionSet([&] {
    const TensorMap got = RunOnce(trial.model, trial.feeds, {}, draw.OneOf({1, 3}));
    for (const auto& [name, tensor] : want) {
      const double tolerance = tensor.dtype() == DType::kFloat32   ? 2e-4
                               : tensor.dtype() == DType::kFloat64 ? 1e-11
                                                                   : 0;
      EXPECT_TRUE(Matches(got.at(name), tensor, tolerance)) << name;
    }
  });
}

void ExpectTunedMatchesReference(const OpCase& op_case, Draw& draw) {
  ExpectSameAs({.reference_kernels = true}, op_case, draw);
}

void ExpectRandomCasesSameAs(const PlanOptions& other, const std::string& type) {
  for (int seed = 0; seed < 48; ++seed) {
    Draw draw(seed);
    const CaseSize size{draw.OneOf({DType::kFloat32, DType::kFloat64}), seed % 8 == 0 ? 100'000 : 2'000,
                        true};
    ExpectSameAs(other, DrawCase(type, draw, size), draw);
  }
}

// An op that others define may end up with their tuned kernels.
bool MayRunTuned(const std::string& type) {
  const auto is_tuned = [](const internal::KernelInfo* kernel) { return kernel->priority > kReference; };
  return internal::GetOp(type).lower != nullptr ||
         std::ranges::any_of(internal::FindKernels(type, Device::kCpu), is_tuned) ||
         std::ranges::any_of(internal::FindKernels(type + "_grad", Device::kCpu), is_tuned);
}

std::vector<std::string> ListOps(bool tuned) {
  std::vector<std::string> types = OpsWithCases();
  std::erase_if(types, [&](const std::string& type) { return MayRunTuned(type) != tuned; });
  return types;
}

class TunedKernels : public ::testing::TestWithParam<std::string> {};

TEST_P(TunedKernels, MatchTheReferenceOnRandomCases) {
  ExpectRandomCasesSameAs({.reference_kernels = true}, GetParam());
}

INSTANTIATE_TEST_SUITE_P(Ops, TunedKernels, ::testing::ValuesIn(ListOps(/*tuned=*/true)),
                         [](const auto& test) { return test.param; });

// These have no reference but Paddle, in tests/oracle.
class OnlyKernels : public ::testing::TestWithParam<std::string> {};

TEST_P(OnlyKernels, GiveTheSameOnAnyThreadsAndInstructionSet) { ExpectRandomCasesSameAs({}, GetParam()); }

INSTANTIATE_TEST_SUITE_P(Ops, OnlyKernels, ::testing::ValuesIn(ListOps(/*tuned=*/false)),
                         [](const auto& test) { return test.param; });

// Sizes past the limits at which kernels cut their work into blocks, or share it in another way.
TEST(TunedKernelsAtSize, MatchTheReference) {
  Draw draw(1);
  const auto floats = [&](const Shape& shape, const Lod& lod = {}) {
    return std::vector{draw.Values({DType::kFloat32, shape, lod})};
  };
  const auto conv = [&](int64_t rows, int64_t in, int64_t out, int length) {
    return OpCase{"sequence_conv",
                  {{"X", floats({rows, in}, draw.Sequences(rows))},
                   {"Filter", floats({length * in, out})},
                   {"PaddingData", floats({length - 1, in})}},
                  {{"contextLength", length}, {"contextStart", -1}, {"paddingTrainable", true}}};
  };
  const auto expand = [&](const Shape& from, const std::vector<int>& to) {
    return OpCase{"expand_v2", {{"X", floats(from)}}, {{"shape", to}}};
  };
  const auto concat = [&](const Shape& shape) {
    return OpCase{"concat", {{"X", {floats(shape)[0], floats(shape)[0]}}}, {{"axis", 1}}};
  };
  for (const OpCase& op_case : std::vector<OpCase>{
           conv(450, 20, 70, 3),
           conv(30, 401, 17, 2),
           conv(60, 150, 128, 5),
           conv(12, 128, 128, 3),
           {"matmul_v2", {{"X", floats({3, 900})}, {"Y", floats({900, 320})}}},
           {"matmul_v2",
            {{"X", floats({4, 300, 50})}, {"Y", floats({4, 40, 300})}},
            {{"trans_x", true}, {"trans_y", true}}},
           expand({2, 1}, {2, 40'000}),
           expand({1, 3}, {70'000, 3}),
           expand({2, 1, 4200}, {2, 9, 4200}),
           expand({1, 7, 1}, {300, 7, 20}),
           concat({2, 30'001}),
           concat({5000, 5}),
           concat({40, 1100}),
           {"argsort", {{"X", floats({3, 150, 130})}}, {{"axis", 1}}},
           {"argsort", {{"X", floats({9000, 7})}}},
           {"softmax", {{"X", floats({40, 1001})}}},
           {"elementwise_add", {{"X", floats({7, 3, 5001})}, {"Y", floats({7, 1, 5001})}}},
       }) {
    ExpectTunedMatchesReference(op_case, draw);
  }
}

TEST(TunedKernelsOnSpecialValues, MatchTheReference) {
  const Floats special{NAN, INFINITY, -INFINITY, -0.0F, 1e-40F, 100, -100, 3e38F};
  for (const char* type :
       {"relu", "tanh", "softmax", "sequence_pool", "sequence_conv", "sequence_mask", "matmul_v2"}) {
    for (int seed = 0; seed < 24; ++seed) {
      Draw draw(seed);
      OpCase op_case = DrawCase(type, draw, {DType::kFloat32, 400});
      // Huge finite factors would overflow in one order of summation and not in another.
      const int64_t kinds =
          op_case.inputs.contains("Filter") || op_case.inputs.contains("Y") ? 5 : std::ssize(special);
      if (op_case.type == "sequence_mask") op_case.attrs.at("maxlen") = 9;
      for (auto& [slot, tensors] : op_case.inputs) {
        Tensor& tensor = tensors[0];
        if (tensor.size() == 0 || tensor.dtype() != DType::kFloat32) continue;
        tensor.data<float>()[draw.Between(0, tensor.size() - 1)] = special[draw.Between(0, kinds - 1)];
      }
      ExpectTunedMatchesReference(op_case, draw);
    }
  }
}

}  // namespace
}  // namespace scull::testing
