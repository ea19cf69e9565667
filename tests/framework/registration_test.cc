// Ops defined outside the library, with nothing but its public headers.
#include <scull/kernel.h>
#include <scull/op_schema.h>
#include <scull/program_builder.h>
#include <scull/transforms.h>

#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

void InferLikeInput(ShapeContext& ctx) { ctx.SetOutput("Out", ctx.Input("X").type()); }

template <typename T>
void Times(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  for (int64_t i = 0; i < x.size(); ++i)
    ctx.Output("Out").data<T>()[i] = x.data<T>()[i] * static_cast<T>(ctx.Int("factor"));
}

SCULL_REGISTER_OP(times)
    .Input("X")
    .Output("Out")
    .Attr("factor", 2)
    .OverriddenBy("Factor")
    .InferShape(InferLikeInput)
    .GradMaker([](GradContext& ctx) {
      ctx.Append("times", {{"X", ctx.OutputGrad("Out")}}, {{"Out", ctx.InputGrad("X")}});
    });
SCULL_REGISTER_TYPED_KERNEL(times, Device::kCpu, Times, float, int64_t);

template <int kAnswer>
void Answer(KernelContext& ctx) {
  const auto* prepared = ctx.Prepared<float>();
  *ctx.Output("Out").data<float>() = kAnswer + (prepared == nullptr ? 0 : *prepared);
}

std::shared_ptr<const void> KeepConstant(const PrepareContext& ctx) {
  return ctx.Constant("X") == nullptr ? nullptr : std::make_shared<float>(*ctx.Constant("X")->data<float>());
}

SCULL_REGISTER_OP(ranked).Input("X").Output("Out").InferShape(InferLikeInput);
SCULL_REGISTER_KERNEL(ranked, Device::kCpu, Answer<1>);
SCULL_REGISTER_KERNEL(ranked, Device::kCpu, Answer<2>).Priority(kTuned).Prepare(KeepConstant);

SCULL_REGISTER_OP(contested).Input("X").Output("Out").InferShape(InferLikeInput);
SCULL_REGISTER_KERNEL(contested, Device::kCpu, Answer<1>);
SCULL_REGISTER_KERNEL(contested, Device::kCpu, Answer<2>);

Model OneOp(const std::string& type, DType dtype = DType::kFloat32) {
  ProgramBuilder builder;
  builder.Fetch(builder.Call(type, {{"X", {builder.Feed("x", dtype, {})}}}, {}, "y"));
  return builder.Build();
}

Tensor Scalar(float value) { return Tensor::From<float>({value}, {}); }

TEST(Registration, GivesAnOpThatRunsAndDifferentiates) {
  ProgramBuilder builder;
  builder.Fetch(builder.Call(
      "times",
      {{"X", {builder.Feed("x", DType::kFloat32, {})}}, {"Factor", {builder.Feed("n", DType::kInt32, {})}}},
      {}, "y"));
  const Model model{AppendBackward(builder.Build().program, {"y"}, {"x"})};
  const TensorMap results = RunOnce(model, {{"x", Scalar(3)}, {"n", Scalar(5)}, {"y@GRAD", Scalar(10)}});
  EXPECT_TRUE(Matches(results.at("y"), Scalar(15)));
  EXPECT_TRUE(Matches(results.at("x@GRAD"), Scalar(50)));
}

TEST(Registration, KeysKernelsByDeviceAndDType) {
  EXPECT_EQ(RunOnce(OneOp("times", DType::kInt64), {{"x", Scalar(3)}}).at("y").ToVector<int64_t>(), Longs{6});
  EXPECT_ERROR(Plan(OneOp("times", DType::kFloat64)),
               "float64 is not supported; the dtype must be one of float32, int64");
}

TEST(Registration, RanksKernelsByPriority) {
  EXPECT_TRUE(Matches(RunOnce(OneOp("ranked"), {{"x", Scalar(40)}}).at("y"), Scalar(2)));
  EXPECT_TRUE(
      Matches(RunOnce(OneOp("ranked"), {{"x", Scalar(40)}}, {.reference_kernels = true}).at("y"), Scalar(1)));
}

TEST(Registration, PreparesFromParameters) {
  ProgramBuilder builder;
  builder.Fetch(builder.Call("ranked", {{"X", {builder.Parameter("w", Scalar(40))}}}, {}, "y"));
  EXPECT_TRUE(Matches(RunOnce(builder.Build(), {}).at("y"), Scalar(42)));
}

TEST(Registration, NamesBothPlacesOfAClash) {
  EXPECT_THAT(ErrorOf([] { Plan(OneOp("contested")); }),
              ::testing::ContainsRegex("at .*registration_test.cc:[0-9]+ and .*registration_test.cc:[0-9]+"));
}

TEST(Registration, NamesAMissingGradient) {
  EXPECT_ERROR(AppendBackward(OneOp("ranked").program, {"y"}, {"x"}),
               "the gradient of ranked is not implemented");
}

// A clash stays for the life of a process, so this test has one of its own.
TEST(RegistrationDeathTest, RefusesAnOpThatIsRegisteredTwice) {
  const auto clash = [] {
    [[maybe_unused]] const OpRegistration again = OpSchema("relu", "mine.cc", 7).InferShape(InferLikeInput);
    std::cerr << ErrorOf([] { OneOp("relu"); });
    std::_Exit(0);
  };
  EXPECT_EXIT(clash(), ::testing::ExitedWithCode(0),
              "activation.cc:[0-9]+, is registered again at mine.cc:7");
}

}  // namespace
}  // namespace scull::testing
