// Every gradient against finite differences, to the first and the second order.
#include <cmath>
#include <numeric>

#include "framework/op_support.h"
#include "framework/registry.h"
#include "scull/program_builder.h"
#include "tests/support/op_cases.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

using Names = std::vector<std::string>;

double Dot(const Tensor& a, const Tensor& b) {
  return std::inner_product(a.data<double>(), a.data<double>() + a.size(), b.data<double>(), 0.0);
}

Tensor Moved(const Tensor& start, const Tensor& direction, double step) {
  Tensor moved = Tensor::Uninitialized(start.type());
  for (int64_t i = 0; i < start.size(); ++i)
    moved.data<double>()[i] = start.data<double>()[i] + step * direction.data<double>()[i];
  return moved;
}

// Element by element, as some results are huge or NaN whatever the input is.
Tensor Change(const Tensor& before, const Tensor& after) {
  Tensor change = Tensor::Uninitialized(after.type());
  std::transform(after.data<double>(), after.data<double>() + after.size(), before.data<double>(),
                 change.data<double>(),
                 [](double a, double b) { return std::isnan(a) && std::isnan(b) ? 0 : a - b; });
  return change;
}

// For each input, compares the slope along a random direction. Returns the trial with its gradients.
Trial ExpectGradientsMatchSlopes(const Trial& trial, const Names& of, Draw& draw) {
  constexpr double kStep = 1e-6;
  Trial extended = WithGradients(trial, of, draw);
  const TensorMap gradients = RunOnce(extended.model, extended.feeds);
  const Plan forward(trial.model, {.fetches = of});
  for (const std::string& name : trial.differentiable) {
    const Tensor& input = trial.feeds.at(name);
    const Tensor direction = draw.Values(input.type());
    const auto results_at = [&](double step) {
      TensorMap feeds = trial.feeds;
      feeds[name] = Moved(input, direction, step);
      return Session(forward).Run(feeds);  // A new session draws the same random numbers again.
    };
    const Tensor& gradient = gradients.at(name + "@GRAD");
    EXPECT_TRUE(gradient.type() == input.type())
        << Format("{}: {} for {}", name, gradient.type(), input.type());
    if (gradient.size() != input.size()) continue;
    const TensorMap before = results_at(-kStep);
    double slope = 0;
    for (const auto& [output, after] : results_at(kStep))
      slope += Dot(Change(before.at(output), after), extended.feeds.at(output + "@GRAD")) / (2 * kStep);
    EXPECT_NEAR(Dot(gradient, direction), slope, 1e-6 * (1 + std::abs(slope))) << name;
  }
  return extended;
}

Names GradNames(Names names) {
  for (std::string& name : names) name += "@GRAD";
  return names;
}

std::string GradType(const OpCase& op_case) {
  return op_case.type == "cross_entropy2" ? "cross_entropy_grad2" : op_case.type + "_grad";
}

bool HasSecondOrder(const OpCase& op_case) {
  const internal::OpInfo* grad_op = internal::FindOp(GradType(op_case));
  return op_case.has_second_order && (grad_op == nullptr || FindSupport(*grad_op).has_gradient);
}

class Gradients : public ::testing::TestWithParam<std::string> {};

TEST_P(Gradients, MatchFiniteDifferences) {
  for (int seed = 0; seed < 40; ++seed) {
    Draw draw(seed);
    const OpCase op_case = DrawCase(GetParam(), draw, {DType::kFloat64, 60});
    SCOPED_TRACE(ToString(op_case));
    const Trial trial = MakeTrial(op_case);
    const Trial first_order = ExpectGradientsMatchSlopes(trial, trial.differentiated, draw);
    // The gradients that arrive at the others then count as zeros.
    if (const Names& outputs = trial.differentiated; outputs.size() > 1)
      ExpectGradientsMatchSlopes(trial, {outputs[seed % outputs.size()]}, draw);
    if (HasSecondOrder(op_case)) {
      ExpectGradientsMatchSlopes(first_order, GradNames(trial.differentiable), draw);
      // The gradients of the others then count as zeros.
      ExpectGradientsMatchSlopes(first_order,
                                 GradNames({trial.differentiable[seed % trial.differentiable.size()]}), draw);
    } else {
      // What a lowering lacks is the gradient of one of its parts.
      const bool is_lowered = internal::FindKernels(GradType(op_case), Device::kCpu).empty();
      EXPECT_ERROR(WithGradients(first_order, GradNames(trial.differentiable), draw),
                   (is_lowered ? "_grad" : "gradient of " + GradType(op_case)) + " is not implemented");
    }
  }
}

Names DifferentiableOps() {
  Names types = OpsWithCases();
  std::erase_if(types,
                [](const std::string& type) { return !FindSupport(internal::GetOp(type)).has_gradient; });
  // Their gradients are no slopes, and tests/oracle compares them with Paddle's: that of a quantizer passes
  // straight through its steps, and cholesky's is made symmetric.
  std::erase_if(types, [](const std::string& type) {
    return type == "cholesky" || internal::GetOp(type).place.find("/quantize/quantize") != std::string::npos;
  });
  return types;
}

INSTANTIATE_TEST_SUITE_P(Ops, Gradients, ::testing::ValuesIn(DifferentiableOps()),
                         [](const auto& test) { return test.param; });

TEST(GradientsOfAChain, MatchFiniteDifferencesTwice) {
  Draw draw(3);
  Trial trial;
  ProgramBuilder builder;
  const auto feed = [&](const std::string& name, const Shape& shape, const Lod& lod = {}) {
    trial.feeds[name] = draw.Values({DType::kFloat64, shape, lod});
    trial.differentiable.push_back(name);
    return builder.Feed(name, DType::kFloat64, shape, lod.levels());
  };
  const auto x = feed("x", {7, 2}, {{0, 3, 3, 7}});
  const auto filter =
      builder.Call("expand_v2", {{"X", {feed("column", {4, 1})}}}, {{"shape", std::vector{4, 2}}});
  const AttributeMap window{{"contextLength", 2}, {"contextStart", -1}};
  const auto once = builder.Call("sequence_conv", {{"X", {x}}, {"Filter", {filter}}}, window);
  const auto twice =
      builder.Call("sequence_conv", {{"X", {once}}, {"Filter", {feed("filter", {4, 3})}}}, window);
  const auto joined = builder.Call("concat", {{"X", {twice, x, x}}}, {{"axis", 1}});
  builder.Fetch(builder.Call("argsort", {{"X", {joined}}}, {{"axis", 0}}, "out"));
  trial.model = builder.Build();
  ExpectGradientsMatchSlopes(ExpectGradientsMatchSlopes(trial, {"out"}, draw),
                             GradNames(trial.differentiable), draw);
}

TEST(OpCases, CoverTheRegistry) {
  for (const internal::OpInfo* op : internal::ListOps()) {
    // Control flow takes more than one op, and is tested against Paddle.
    if (op->place.find("tests/") != std::string::npos || op->place.find("/control/") != std::string::npos)
      continue;
    if (op->type == "beam_search_decode") continue;  // It takes tensor arrays, which cannot be fed.
    EXPECT_THAT(OpsWithCases(), ::testing::Contains(op->type.substr(0, op->type.rfind("_grad"))));
  }
}

}  // namespace
}  // namespace scull::testing
