#include "scull/eager.h"

#include "framework/registry.h"
#include "tests/support/op_cases.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

Tensor Row(const Floats& values) { return Tensor::From(values, {std::ssize(values)}); }

Tensor Times(Eager& eager, const Tensor& x, const Tensor& y) {
  return eager.Call("elementwise_mul", {{"X", {x}}, {"Y", {y}}});
}

class EagerCalls : public ::testing::TestWithParam<std::string> {};

TEST_P(EagerCalls, GiveAProgramsResultsAndGradients) {
  for (int seed = 0; seed < 5; ++seed) {
    Draw draw(seed);
    const OpCase op_case = DrawCase(GetParam(), draw, {DType::kFloat64, 60});
    SCOPED_TRACE(ToString(op_case));
    Trial trial = MakeTrial(op_case);
    const std::vector<std::string> sources = trial.differentiable;
    if (!sources.empty()) trial = WithGradients(trial, {"out"}, draw);
    const TensorMap want = RunOnce(trial.model, trial.feeds);

    Tape tape;
    std::vector<std::string> slots = op_case.outputs;
    if (slots.empty()) slots = {internal::GetOp(op_case.type).outputs[0].name};
    const TensorSlots inputs(op_case.inputs.begin(), op_case.inputs.end());
    const Tensor out = tape.CallFor(slots, op_case.type, inputs, op_case.attrs)[0];
    EXPECT_TRUE(Matches(out, want.at("out"), 1e-12));
    for (const std::string& name : sources) {
      const Tensor gradient = tape.Gradients({out}, {trial.feeds.at(name)}, {trial.feeds.at("out@GRAD")})[0];
      EXPECT_TRUE(Matches(gradient, want.at(name + "@GRAD"), 1e-12)) << name;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Ops, EagerCalls, ::testing::ValuesIn(OpsWithCases()),
                         [](const auto& test) { return test.param; });

TEST(Eager, ReturnsTheOutputsThatAreNamed) {
  Eager eager;
  const auto sorted = eager.CallFor({"Indices", "Out"}, "argsort", {{"X", {Row({3, 1, 2})}}});
  EXPECT_EQ(sorted[0].ToVector<int64_t>(), (Longs{1, 2, 0}));
  EXPECT_EQ(sorted[1].ToVector<float>(), (Floats{1, 2, 3}));
  const auto halves = eager.CallFor({"Out", "Out"}, "split", {{"X", {Row({1, 2, 3, 4})}}}, {{"num", 2}});
  EXPECT_EQ(halves[1].ToVector<float>(), (Floats{3, 4}));
}

TEST(Eager, NamesMistakes) {
  Eager eager;
  const Tensor x = Row({1});
  EXPECT_ERROR(eager.Call("rellu", {{"X", {x}}}), "unsupported op type: rellu");
  EXPECT_ERROR(eager.Call("relu", {}), "input X is missing");
  EXPECT_ERROR(eager.Call("relu", {{"X", {Tensor()}}}), "input X has no value");
  EXPECT_ERROR(eager.Call("concat", {{"X", {x}}}, {{"axes", 0}}), "unknown attribute axes");
  EXPECT_ERROR(eager.CallFor({"Y"}, "relu", {{"X", {x}}}), "output Y is not supported");
  EXPECT_ERROR(Times(eager, Row({1, 2}), Row({1, 2, 3})), "elementwise_mul");
  EXPECT_EQ(Times(eager, x, Row({5})).ToVector<float>(), Floats{5});
}

TEST(Eager, DrawsFromOneSeededStream) {
  const auto draw = [](Eager& eager) {
    return eager.Call("uniform_random", {}, {{"shape", Longs{8}}}).ToVector<float>();
  };
  Eager first({.seed = 7});
  Eager second({.seed = 7});
  const Floats numbers = draw(first);
  EXPECT_EQ(draw(second), numbers);
  EXPECT_NE(draw(first), numbers);
}

TEST(Tape, DifferentiatesItsOwnGradients) {
  Tape tape;
  const Tensor x = Row({2, 5});
  const Tensor cube = Times(tape, Times(tape, x, x), x);
  const Tensor first = tape.Gradients({cube}, {x})[0];
  const Tensor second = tape.Gradients({first}, {x})[0];
  EXPECT_EQ(first.ToVector<float>(), (Floats{12, 75}));
  EXPECT_EQ(second.ToVector<float>(), (Floats{12, 30}));
  EXPECT_EQ(tape.Gradients({second}, {x})[0].ToVector<float>(), (Floats{6, 6}));
}

TEST(Tape, TakesAnyTensorsThatItHasSeen) {
  Tape tape;
  const Tensor x = Row({3});
  const Tensor other = Row({4});
  const Tensor square = Times(tape, x, x);
  const Tensor fourth = Times(tape, square, square);
  Times(tape, other, other);
  const auto gradients = tape.Gradients({fourth, x, fourth}, {square, other, x, square});
  EXPECT_TRUE(Matches(gradients[0], Row({36})));
  EXPECT_TRUE(Matches(gradients[1], Row({0})));
  EXPECT_TRUE(Matches(gradients[2], Row({217})));
  EXPECT_TRUE(Matches(gradients[3], Row({36})));
}

TEST(Tape, UsesTheMaskThatDropoutDrew) {
  Tape tape({.seed = 3});
  const Tensor ones = Row(Floats(64, 1));
  const Tensor first = tape.Call("dropout", {{"X", {ones}}});
  const Tensor second = tape.Call("dropout", {{"X", {ones}}});
  EXPECT_FALSE(Matches(first, second));
  EXPECT_TRUE(Matches(tape.Gradients({first}, {ones})[0], first));
  EXPECT_TRUE(Matches(tape.Gradients({second}, {ones})[0], second));
}

TEST(Tape, RefusesWhatItCannotFollow) {
  Tape tape;
  const Tensor x = Row({1, 2});
  const Tensor y = Times(tape, x, x);
  EXPECT_ERROR(tape.Gradients({y}, {Row({1, 2})}), "no call on this tape took or returned wrt[0]");
  EXPECT_ERROR(tape.Gradients({y}, {x}, {Row({1})}), "weights[0] is float32");
  EXPECT_ERROR(tape.Call("relu", {{"X", {y.WithLod({{0, 2}})}}}), "outside the tape");
  EXPECT_ERROR(
      tape.Call("relu", {{"X", {Tensor::Wrap({DType::kFloat32, {1}}, Tensor(y).data<float>() + 1)}}}),
      "outside the tape");
  const Tensor order = tape.CallFor({"Indices"}, "argsort", {{"X", {x}}})[0];
  EXPECT_ERROR(tape.Gradients({order}, {x}), "only floats have gradients");
  tape.Call("relu", {{"X", {x.WithLod({{0, 2}})}}});
  EXPECT_ERROR(tape.Gradients({y}, {x}), "outside the tape");
}

}  // namespace
}  // namespace scull::testing
