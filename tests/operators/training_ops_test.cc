#include <cmath>

#include "tests/support/op_cases.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

Tensor Ones(const Shape& shape, Lod lod = {}) {
  return Tensor::From(Floats(shape.Count(), 1), shape, std::move(lod));
}

Tensor Compute(const OpCase& op_case, int threads = 1) {
  const Trial trial = MakeTrial(op_case);
  return RunOnce(trial.model, trial.feeds, {}, threads).at("out");
}

TEST(TrainingOps, SayWhatIsWrong) {
  const auto labels = [](const Longs& values) { return Tensor::From(values, {std::ssize(values), 1}); };
  const auto loss = [](const Tensor& label) {
    return OpCase{"softmax_with_cross_entropy", {{"Logits", {Ones({2, 3})}}, {"Label", {label}}}};
  };
  const auto on_matrix = [](const char* type, AttributeMap attrs) {
    return OpCase{type, {{"X", {Ones({2, 3})}}}, std::move(attrs)};
  };
  const auto pad = [](const Tensor& x, const Shape& value, int length) {
    return OpCase{"sequence_pad", {{"X", {x}}, {"PadValue", {Ones(value)}}}, {{"padded_length", length}}};
  };
  for (const auto& [op_case, fragment] : std::vector<std::pair<OpCase, std::string>>{
           {loss(labels({0, 3})), "element 1 of Label is 3, but there are 3 classes"},
           {loss(labels({-1, 0})), "element 0 of Label is -1"},
           {loss(labels({0, 1, 2})), "Label must have shape [2, 1], but has [3, 1]"},
           {loss(Ones({2, 1})), "Label must be int32 or int64, but is float32"},
           {{"cross_entropy", {{"X", {Ones({1, 0})}}, {"Label", {labels({0})}}}}, "there are 0 classes"},
           {{"cross_entropy2", {{"X", {Ones({})}}, {"Label", {labels({0})}}}}, "need an axis of classes"},
           {{"accuracy", {{"Out", {Ones({1, 1})}}, {"Indices", {labels({0})}}, {"Label", {labels({0, 1})}}}},
            "each of the 1 rows"},
           {{"accuracy", {{"Out", {Ones({1, 1})}}, {"Indices", {labels({0})}}, {"Label", {labels({-2})}}}},
            "Label is -2"},
           {{"fill_constant", {}, {{"shape", Longs{2, -1}}}}, "no negative size, but is [2, -1]"},
           {{"fill_constant", {}, {{"str_value", "1x"}}}, "must be a number, but is '1x'"},
           {{"fill_constant", {}, {{"str_value", "3e9"}, {"dtype", 2}}}, "3000000000 does not fit in int32"},
           {{"fill_constant", {{"ValueTensor", {Ones({0})}}}}, "ValueTensor must hold one element"},
           {{"assign_value", {}, {{"shape", Longs{3}}, {"dtype", 5}, {"fp32_values", Floats{1, 2}}}},
            "2 values of float32 do not fill shape [3]"},
           {{"uniform_random", {}, {{"dtype", 3}}}, "must be float32 or float64, but is int64"},
           {{"uniform_random", {}, {{"min", 2}}}, "min must not exceed max"},
           {{"uniform_random", {}, {{"shape", Longs{3, 3}}, {"diag_num", 4}, {"diag_step", 3}}},
            "does not fit into 9 elements"},
           {on_matrix("reduce_sum", {{"dim", Longs{1, -1}}}), "dim lists axis 1 twice"},
           {on_matrix("reduce_sum", {{"dim", Longs{2}}}), "axis 2 is outside [-2, 2)"},
           {on_matrix("reduce_sum", {{"out_dtype", 0}}), "but would be bool"},
           {on_matrix("reduce_mean", {{"out_dtype", 6}}), "out_dtype must be -1 or X's"},
           {on_matrix("top_k_v2", {{"k", 4}}), "the length of a lane, 3, but is 4"},
           {on_matrix("top_k", {{"k", 0}}), "but is 0"},
           {{"top_k_grad", {{"X", {Ones({1, 3})}}, {"Indices", {labels({3})}}, {"Out@GRAD", {Ones({1, 1})}}}},
            "Indices is 3, but a lane has 3"},
           {on_matrix("reshape2", {{"shape", Longs{4, -1}}}),
            "the 6 elements of X [2, 3] do not fill the target [4, -1]"},
           {on_matrix("reshape2", {{"shape", Longs{-1, -1}}}), "may have one -1"},
           {on_matrix("reshape2", {{"shape", Longs{2, 3, 0}}}), "has no size there to keep"},
           {{"reshape2", {{"X", {Ones({0, 3})}}}, {{"shape", Longs{0, 2, -1}}}}, "could be any size"},
           {{"reshape2_grad", {{"XShape", {Ones({0, 3})}}, {"Out@GRAD", {Ones({4})}}}},
            "as many elements as X [3]"},
           {on_matrix("squeeze2", {{"axes", Longs{2}}}), "axis 2 is outside"},
           {on_matrix("unsqueeze2", {{"axes", Longs{3}}}), "axis 3 is outside [-3, 3)"},
           {on_matrix("cast", {{"in_dtype", 5}, {"out_dtype", -1}}), "out_dtype must be the code of a dtype"},
           {on_matrix("clip", {{"min", 1}, {"max", 0}}), "min must not exceed max"},
           {on_matrix("clip_by_norm", {{"max_norm", 0}}), "max_norm must be positive"},
           {on_matrix("increment", {}), "X must hold one element"},
           {{"stack", {{"X", {Ones({2}), Ones({3})}}}}, "X[1] is float32 [3]"},
           {{"elementwise_div", {{"X", {labels({1})}}, {"Y", {labels({2, 0})}}}}, "element 1 of Y is 0"},
           {pad(Ones({3, 2}), {1}, -1), "X must have a LoD"},
           {pad(Ones({3, 2}, {{0, 3}}), {1}, 2), "the longest sequence has 3 rows"},
           {pad(Ones({3, 2}, {{0, 3}}), {3}, -1), "a row of shape [2], but has shape [3]"},
       }) {
    EXPECT_ERROR(Compute(op_case), fragment) << ToString(op_case);
  }
}

TEST(TrainingOps, KeepTheEdgesOfNumbers) {
  constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();
  const auto longs = [](const Longs& values) { return Tensor::From(values, {std::ssize(values)}); };
  const auto floats = [](const Floats& values) { return Tensor::From(values, {std::ssize(values)}); };
  const auto fill = [](const char* text, int dtype) {
    return OpCase{"fill_constant", {}, {{"shape", Longs{1}}, {"str_value", text}, {"dtype", dtype}}};
  };
  for (const auto& [op_case, want] : std::vector<std::pair<OpCase, Tensor>>{
           {fill("9007199254740993", 3), longs({9007199254740993})},
           {fill("-inf", 5), floats({-INFINITY})},
           {fill("nan", 5), floats({NAN})},
           {{"elementwise_div", {{"X", {longs({kLowest, -7})}}, {"Y", {longs({-1, 2})}}}},
            longs({kLowest, -3})},
           {{"cast", {{"X", {floats({NAN, 1e30F, -2.9F})}}}, {{"in_dtype", 5}, {"out_dtype", 3}}},
            longs({kLowest, kLowest, -2})},
           {{"top_k", {{"X", {floats({1, NAN, 3, 3})}}}, {{"k", 3}}, {"Indices", "Out"}}, longs({1, 2, 3})},
           {{"mean", {{"X", {floats({})}}}}, Tensor::From(Floats{NAN}, {})},
           {{"cross_entropy", {{"X", {floats({0, 1})}}, {"Label", {longs({0})}}}}, floats({1e20F})},
           {{"reduce_sum", {{"X", {Ones({2, 1})}}, {"@dim", {Tensor::From(Longs{0}, {})}}}}, floats({2})},
       }) {
    EXPECT_TRUE(Matches(Compute(op_case), want)) << ToString(op_case);
  }
}

TEST(UniformRandom, FillsItsRangeEvenlyOnAnyNumberOfThreads) {
  constexpr int kCount = 100'000;
  const OpCase uniform{"uniform_random", {}, {{"shape", Longs{kCount}}, {"min", 2}, {"max", 12}}};
  const Tensor values = Compute(uniform);
  std::array<int, 10> counts{};
  for (const float value : values.ToVector<float>())
    ++counts.at(static_cast<size_t>(std::min(value, 11.5F) - 2));
  EXPECT_THAT(counts, ::testing::Each(::testing::AllOf(::testing::Gt(9600), ::testing::Lt(10'400))));
  EXPECT_TRUE(Matches(Compute(uniform, 3), values));
}

TEST(RandomOps, RepeatOnlyWithASeed) {
  for (const char* type : {"uniform_random", "gaussian_random", "truncated_gaussian_random"}) {
    for (const int seed : {0, 5}) {
      Session session{Plan(MakeTrial({type, {}, {{"shape", Longs{8}}, {"seed", seed}}}).model)};
      const auto run = [&] { return session.Run({}).at("out").ToVector<float>(); };
      EXPECT_EQ(run() == run(), seed != 0) << type;
    }
  }
}

TEST(SoftmaxWithCrossEntropy, PassesOnTheGradientOfItsSoftmax) {
  Draw draw(1);
  const Tensor logits = draw.Values({DType::kFloat64, {2, 3}});
  const auto gradient = [](const OpCase& op_case) {
    Draw weights(2);
    const Trial trial = WithGradients(MakeTrial(op_case), {"out"}, weights);
    return RunOnce(trial.model, trial.feeds).at(trial.differentiable[0] + "@GRAD");
  };
  EXPECT_TRUE(Matches(gradient({"softmax_with_cross_entropy",
                                {{"Logits", {logits}}, {"Label", {Tensor::From(Longs{0, 2}, {2, 1})}}},
                                {},
                                {"Softmax", "Loss"}}),
                      gradient({"softmax", {{"X", {logits}}}})));
}

}  // namespace
}  // namespace scull::testing
