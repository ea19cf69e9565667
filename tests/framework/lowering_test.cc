// Ops that other ops define, with nothing but the public headers.
#include <scull/kernel.h>
#include <scull/op_schema.h>
#include <scull/program_builder.h>
#include <scull/transforms.h>

#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

using Floats = std::vector<float>;

SCULL_REGISTER_OP(cube_plus).Input("X").Output("Out").Attr("term", 1.0F).LowersTo([](Builder& b) {
  b.Set("Out", b["X"] * b["X"] * b["X"] + b.Float("term"));
});

SCULL_REGISTER_OP(twice_cubed).Input("X").Output("Out").LowersTo([](Builder& b) {
  b.Set("Out", b.Call("cube_plus", b["X"], {{"term", 0.0F}}) * 2);
});

void InferLikeInput(ShapeContext& ctx) { ctx.SetOutput("Out", ctx.Input("X").type()); }

template <typename T>
void AnswerSeven(KernelContext& ctx) {
  *ctx.Output("Out").data<T>() = 7;
}

SCULL_REGISTER_OP(partly_lowered)
    .Input("X")
    .Output("Out")
    .InferShape(InferLikeInput)
    .LowersTo([](Builder& b) { b.Become("square"); });
SCULL_REGISTER_TYPED_KERNEL(partly_lowered, Device::kCpu, AnswerSeven, float);

SCULL_REGISTER_OP(own_gradient)
    .Input("X")
    .Output("Out")
    .LowersTo([](Builder& b) { b.Become("exp"); })
    .GradMaker([](GradContext& ctx) { ctx.AddGrad("X", ctx.Grad("Out") * ctx.Result("Out") * -1); });

SCULL_REGISTER_OP(of_pairs)
    .Input("X")
    .Output("Out")
    .InferShape([](ShapeContext& ctx) {
      SCULL_CHECK(Agree(ctx.Input("X").size(), 2), "X must be a pair");
      InferLikeInput(ctx);
    })
    .LowersTo([](Builder& b) { b.Become("exp"); });

SCULL_REGISTER_OP(circular).Input("X").Output("Out").LowersTo([](Builder& b) { b.Become("circular"); });
SCULL_REGISTER_OP(forgetful).Input("X").Output("Out").LowersTo([](Builder& /*b*/) {});
SCULL_REGISTER_OP(noisy).Input("X").Output("Out").LowersTo([](Builder& b) { b.Become("dropout"); });

Model OneOp(const std::string& type, DType dtype = DType::kFloat32) {
  ProgramBuilder builder;
  builder.Fetch(builder.Call(type, {{"X", {builder.Feed("x", dtype, {-1})}}}, {}, "y"));
  return builder.Build();
}

Tensor One(float value) { return Tensor::From<float>({value}, {1}); }

TEST(Lowering, GivesAnOpItsTypesItsResultsAndItsDerivatives) {
  EXPECT_EQ(RunOnce(OneOp("cube_plus"), {{"x", One(2)}}).at("y").ToVector<float>(), Floats{9});
  Model model = OneOp("twice_cubed");
  EXPECT_EQ(model.program.blocks[0].vars.at("y").type, (TensorType{DType::kFloat32, {-1}}));
  model.program = AppendBackward(model.program, {"y"}, {"x"});
  EXPECT_EQ(model.program.blocks[0].ops[0].type, "twice_cubed");
  const TensorMap results = RunOnce(model, {{"x", One(2)}, {"y@GRAD", One(1)}});
  EXPECT_EQ(results.at("y").ToVector<float>(), Floats{16});
  EXPECT_EQ(results.at("x@GRAD").ToVector<float>(), Floats{24});
}

TEST(Lowering, ServesOnlyWhereThereIsNoKernel) {
  EXPECT_EQ(RunOnce(OneOp("partly_lowered"), {{"x", One(3)}}).at("y").ToVector<float>(), Floats{7});
  EXPECT_EQ(RunOnce(OneOp("partly_lowered", DType::kFloat64), {{"x", One(3)}}).at("y").ToVector<double>(),
            std::vector{9.0});
}

TEST(Lowering, LeavesTheOpsOwnChecksInForce) {
  EXPECT_ERROR(RunOnce(OneOp("of_pairs"), {{"x", One(0)}}), "op 0 (of_pairs): X must be a pair");
}

TEST(Lowering, YieldsToAGradMaker) {
  const Model model{AppendBackward(OneOp("own_gradient").program, {"y"}, {"x"})};
  EXPECT_EQ(RunOnce(model, {{"x", One(0)}, {"y@GRAD", One(5)}}).at("x@GRAD").ToVector<float>(), Floats{-5});
}

TEST(Lowering, FailsUnderTheNameThatTheUserWrote) {
  EXPECT_ERROR(Plan{OneOp("cube_plus", DType::kUInt64)}, "op 0 (cube_plus): ");
  EXPECT_ERROR(Plan{OneOp("cube_plus", DType::kUInt64)}, "X is 'x'");
}

TEST(Lowering, IsRefusedIfItIsFaulty) {
  EXPECT_ERROR(OneOp("circular"), "leads back to itself");
  EXPECT_ERROR(Plan{OneOp("forgetful")}, "output Out is read, but the op's lowering does not set it");
  EXPECT_ERROR(AppendBackward(OneOp("noisy").program, {"y"}, {"x"}), "draws random numbers");
}

}  // namespace
}  // namespace scull::testing
