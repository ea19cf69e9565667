// Fused plans against those of the reference kernels, which run the program as it is written.
#include "scull/program_builder.h"
#include "tests/support/draw.h"
#include "tests/support/plans.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

struct TextNetwork {
  DType dtype = DType::kFloat32;
  int64_t vocabulary = 10;
  int64_t in = 4;
  int64_t out = 3;
  AttributeMap window{{"contextLength", 3}, {"contextStart", -1}};
  Shape bias{3};
  int bias_axis = 1;
  bool is_old_lookup = false;
};

// words -> embedded -> convolved -> biased -> rectified
Model Build(const TextNetwork& network, Draw& draw) {
  ProgramBuilder builder;
  const auto weights = [&](const std::string& name, const Shape& shape) {
    return builder.Parameter(name, draw.Values({network.dtype, shape}));
  };
  const auto words =
      builder.Feed("words", DType::kInt64, network.is_old_lookup ? Shape{-1, 1} : Shape{-1}, 1);
  builder.Call(network.is_old_lookup ? "lookup_table" : "lookup_table_v2",
               {{"Ids", {words}}, {"W", {weights("table", {network.vocabulary, network.in})}}},
               {{"padding_idx", 1}}, "embedded");
  const int64_t length = std::get<int64_t>(network.window.at("contextLength").elements()[0]);
  builder.Call("sequence_conv",
               {{"X", {"embedded"}},
                {"Filter", {weights("filter", {length * network.in, network.out})}},
                {"PaddingData", {weights("padding", {2, network.in})}}},
               network.window, "convolved");
  builder.Call("elementwise_add", {{"X", {"convolved"}}, {"Y", {weights("bias", network.bias)}}},
               {{"axis", network.bias_axis}}, "biased");
  builder.Fetch(builder.Call("relu", {{"X", {"biased"}}}, {}, "rectified"));
  return builder.Build();
}

Names StepsOf(const TextNetwork& network, const Names& fetches = {}) {
  Draw draw(0);
  return testing::StepsOf(Build(network, draw), fetches, {"winograd"});
}

TEST(Passes, FuseATextConvolution) {
  EXPECT_EQ(StepsOf({}), (Names{"private_lookup_table_v2", "private_sequence_conv"}));
}

TEST(Passes, LeaveWhatIsFetchedOrWouldChange) {
  EXPECT_EQ(StepsOf({}, {"embedded", "convolved", "rectified"}),
            (Names{"lookup_table_v2", "sequence_conv", "elementwise_add", "relu"}));
  EXPECT_EQ(StepsOf({}, {"biased", "rectified"}).back(), "relu");
  EXPECT_EQ(StepsOf({.bias_axis = 0}).size(), 4);
  EXPECT_EQ(StepsOf({.window = {{"contextLength", 3}, {"contextStart", -1}, {"paddingTrainable", true}}}),
            (Names{"lookup_table_v2", "private_sequence_conv"}));
}

TEST(Passes, KeepResults) {
  for (int seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    TextNetwork network{draw.OneOf({DType::kFloat32, DType::kFloat64}), draw.Size(500) + 1,
                        seed % 20 == 0 ? 200 : draw.Size(20), draw.Size(80)};
    network.window = {{"contextLength", draw.Between(1, 5)}, {"contextStart", draw.Between(-5, 2)}};
    if (seed % 10 == 1)
      network.window = {{"contextLength", 3}, {"contextStart", -1}, {"paddingTrainable", true}};
    network.bias = draw.Between(0, 5) == 0 ? Shape{1} : Shape{network.out};
    network.is_old_lookup = draw.Flip();
    Model model = Build(network, draw);
    if (Tensor& filter = model.parameters["filter"];
        seed % 4 == 0 && filter.size() > 0 && filter.dtype() == DType::kFloat32) {
      filter.data<float>()[draw.Between(0, filter.size() - 1)] = INFINITY;
    }
    const int64_t count = draw.Size(900);
    const TensorType words{DType::kInt64, network.is_old_lookup ? Shape{count, 1} : Shape{count},
                           draw.Sequences(count)};
    const TensorMap feeds{{"words", draw.Values(words, 0, static_cast<int>(network.vocabulary) - 1)}};
    const Names fetches{draw.OneOf({"convolved", "biased", "rectified"})};
    const Tensor want = RunOnce(model, feeds, {.fetches = fetches, .reference_kernels = true}).at(fetches[0]);
    ForEachInstructionSet([&] {
      EXPECT_TRUE(Matches(RunOnce(model, feeds, {.fetches = fetches}, draw.OneOf({1, 3})).at(fetches[0]),
                          want, 1e-4));
    });
  }
}

TEST(Passes, KeepMessagesAndPrivacy) {
  Draw draw(0);
  Model model = Build({}, draw);
  EXPECT_ERROR(RunOnce(model, {{"words", Tensor::From<int64_t>({3, 10}, {2}, {{0, 2}})}}),
               "op 0 (lookup_table_v2): element 1 of Ids is 10");
  model.program.blocks[0].ops[1].type = "private_sequence_conv";
  EXPECT_ERROR(Plan{model}, "unsupported op type: private_sequence_conv");
}

}  // namespace
}  // namespace scull::testing
