#include "tests/support/op_cases.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

TensorMap Results(const OpCase& op_case) {
  const Trial trial = MakeTrial(op_case);
  return RunOnce(trial.model, trial.feeds);
}

// Long enough for several projections of the input, and for threads to take groups of sequences.
TEST(Recurrences, MatchTheReferenceWithStoredWeights) {
  for (const char* type : {"rnn", "lstm", "gru"}) {
    for (int seed = 0; seed < 16; ++seed) {
      Draw draw(seed);
      const OpCase op_case = DrawCase(type, draw, {DType::kFloat32, 150'000});
      const Trial trial = MakeTrial(op_case, {"Weight", "WeightList"});
      const TensorMap want = RunOnce(trial.model, trial.feeds, {.reference_kernels = true});
      for (const int threads : {1, 4}) {
        for (const auto& [name, got] : RunOnce(trial.model, trial.feeds, {}, threads))
          EXPECT_TRUE(Matches(got, want.at(name), 2e-5)) << ToString(op_case) << "; " << name;
      }
    }
  }
}

// Each of its layers passes a positive input on.
OpCase TwoIdentityLayers(const Floats& steps) {
  const Tensor one = Tensor::From<float>({1}, {1, 1});
  const Tensor zero = Tensor::From<float>({0}, {1, 1});
  const Tensor bias = Tensor::From<float>({0}, {1});
  return {"rnn",
          {{"Input", {Tensor::From(steps, {std::ssize(steps), 1, 1})}},
           {"PreState", {Tensor::Zeros({DType::kFloat32, {2, 1, 1}})}},
           {"WeightList", {one, zero, one, zero, bias, bias, bias, bias}}},
          {{"mode", "RNN_RELU"}, {"hidden_size", 1}, {"num_layers", 2}}};
}

TEST(Rnn, DropsBetweenLayersInTraining) {
  OpCase rnn = TwoIdentityLayers(Floats(4000, 3));
  rnn.attrs.emplace("dropout_prob", 0.25F);
  const Floats out = Results(rnn).at("out").ToVector<float>();
  EXPECT_NEAR(std::ranges::count(out, 0), 1000, 120);
  EXPECT_EQ(std::ranges::count(out, 0) + std::ranges::count(out, 4), 4000);
}

TEST(Rnn, RefusesLengthsOutsideItsSteps) {
  OpCase rnn = TwoIdentityLayers({1, 2, 3});
  for (const int length : {-1, 4}) {
    rnn.inputs["SequenceLength"] = {Tensor::From<int32_t>({length}, {1})};
    EXPECT_ERROR(Results(rnn), Format("holds {} for sequence 0, but must be from 0 to 3", length));
  }
}

TEST(CtcAlign, GivesNoRowsIfAllTokensAreBlank) {
  const OpCase align{"ctc_align", {{"Input", {Tensor::Zeros({DType::kInt64, {3, 1}, {{0, 1, 3}}})}}}};
  EXPECT_TRUE(Matches(Results(align).at("out"), Tensor::Zeros({DType::kInt64, {0, 1}, {{0, 0, 0}}})));
}

TEST(SequenceUnpad, FollowsNewLengthsInTheSameShapes) {
  Trial trial = MakeTrial({"sequence_unpad",
                           {{"X", {Tensor::From<float>({1, 2, 3, 4}, {2, 2})}},
                            {"Length", {Tensor::From<int64_t>({2, 1}, {2, 1})}}}});
  Session session{Plan(trial.model)};
  EXPECT_TRUE(
      Matches(session.Run(trial.feeds).at("out"), Tensor::From<float>({1, 2, 3}, {3, 1}, {{0, 2, 3}})));
  trial.feeds["Length0"] = Tensor::From<int64_t>({1, 2}, {2, 1});
  EXPECT_TRUE(
      Matches(session.Run(trial.feeds).at("out"), Tensor::From<float>({1, 3, 4}, {3, 1}, {{0, 1, 3}})));
}

}  // namespace
}  // namespace scull::testing
