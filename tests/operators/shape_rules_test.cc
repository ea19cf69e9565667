#include "scull/program_builder.h"
#include "tests/support/op_cases.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

TEST(ShapeRules, NeverContradictTheRunAtBuildTime) {
  for (const std::string& type : OpsWithCases()) {
    for (int seed = 0; seed < 30; ++seed) {
      Draw draw(seed);
      const OpCase op_case = DrawCase(type, draw, {DType::kFloat32, 50, true});
      const Trial trial = MakeTrial(op_case, {draw.OneOf({"", "Y", "Filter", "W"})});
      for (const auto& [name, value] : RunOnce(trial.model, trial.feeds)) {
        const TensorType& inferred = trial.model.program.blocks[0].vars.at(name).type;
        if (!op_case.rank_is_foreseeable && !inferred.known()) continue;
        EXPECT_TRUE(inferred.dtype == value.dtype() && Agree(inferred.shape, value.shape()))
            << Format("{}: inferred {}, got {}", op_case, inferred, value.type());
      }
    }
  }
}

struct Call {
  std::string type;
  std::map<std::string, std::vector<Shape>> inputs;
  AttributeMap attrs{};
};

std::string InferredShape(const Call& call) {
  ProgramBuilder builder;
  SlotMap inputs;
  for (const auto& [slot, shapes] : call.inputs) {
    const bool holds_floats = slot == "X" || slot == "Y" || slot == "Filter" || slot == "W";
    for (const Shape& shape : shapes) {
      inputs[slot].push_back(builder.Feed(Format("{}{}", slot, inputs[slot].size()),
                                          holds_floats ? DType::kFloat32 : DType::kInt64, shape));
    }
  }
  const TensorType type = builder.TypeOf(builder.Call(call.type, inputs, call.attrs));
  return type.known() ? ToString(type.shape) : "unknown";
}

TEST(ShapeRules, TellAllThatIsKnownAtBuildTime) {
  const auto target = [](const std::vector<int>& sizes) { return AttributeMap{{"shape", sizes}}; };
  for (const auto& [call, want] : std::vector<std::pair<Call, std::string>>{
           {{"expand_v2", {{"X", {{-1, 3}}}}, target({4, -1, 3})}, "[4, -1, 3]"},
           {{"expand_v2", {{"X", {{-1, 1}}}}, target({5, 2})}, "[5, 2]"},
           {{"expand_v2", {{"X", {{2, 1}}}, {"expand_shapes_tensor", {{1}, {}, {1}}}}, target({-2, -1, 3})},
            "[-1, -1, 3]"},
           {{"expand_v2", {{"X", {{2, 1}}}, {"Shape", {{3}}}}, target({4, 2, 3})}, "[-1, -1, -1]"},
           {{"expand_v2", {{"X", {{2, 1}}}, {"Shape", {{-1}}}}}, "unknown"},
           {{"concat", {{"X", {{-1, 2}, {5, 3}}}}, {{"axis", -1}}}, "[5, 5]"},
           {{"concat", {{"X", {{-1, 2}, {5, -1}}}}}, "[-1, 2]"},
           {{"concat", {{"X", {{4, 2}, {5, 2}}}, {"AxisTensor", {{1}}}}}, "[-1, -1]"},
           {{"sequence_mask", {{"X", {{3}}}}, {{"maxlen", 4}, {"out_dtype", 3}}}, "[3, 4]"},
           {{"sequence_mask", {{"X", {{3}}}, {"MaxLenTensor", {{1}}}}, {{"maxlen", 4}, {"out_dtype", 3}}},
            "[3, -1]"},
           {{"sequence_conv", {{"X", {{-1, -1}}}, {"Filter", {{6, 5}}}}, {{"contextLength", 3}}}, "[-1, 5]"},
           {{"elementwise_add", {{"X", {{-1, 1, -1}}}, {"Y", {{-1, 4}}}}}, "[-1, -1, 4]"},
           {{"matmul_v2", {{"X", {{-1, 1, 2, 3}}}, {"Y", {{5, 4, 3}}}}, {{"trans_y", true}}},
            "[-1, 5, 2, 4]"},
           {{"lookup_table", {{"W", {{9, 4}}}, {"Ids", {{-1, 1}}}}}, "[-1, 4]"},
       }) {
    EXPECT_EQ(InferredShape(call), want) << call.type;
  }
}

TEST(ShapeRules, SayWhatIsWrong) {
  constexpr int64_t kHuge = int64_t{1} << 32;
  for (const auto& [call, fragment] : std::vector<std::pair<Call, std::string>>{
           {{"expand_v2", {{"X", {{1}}}}, {{"shape", Longs{kHuge, kHuge}}}}, "overflows"},
           {{"expand_v2", {{"X", {{1}}}}, {{"shape", Longs(9, 1)}}}, "to 8 entries, but has 9"},
           {{"concat", {{"X", {{2}}}, {"AxisTensor", {{2}}}}}, "AxisTensor must hold one element"},
           {{"sequence_mask", {{"X", {{3}}}}, {{"out_dtype", 7}}}, "7 is not the code of a supported dtype"},
           {{"sequence_mask", {{"X", {{3}}}}}, "attribute out_dtype is missing"},
           {{"sequence_pool", {{"X", {{3}}}}, {{"pooltype", "MIN"}}}, "but is 'MIN'"},
           {{"elementwise_add", {{"X", {{2, 3}}}, {"Y", {{2}}}}}, "[2, 3] and [1, 2] do not broadcast"},
           {{"elementwise_add", {{"X", {{2, 3}}}, {"Y", {{3}}}}, {{"axis", 2}}},
            "does not fit into rank 2 from axis 2"},
           {{"matmul_v2", {{"X", {{2, 3}}}, {"Y", {{4, 2}}}}}, "X's has 3 columns, but Y's has 4 rows"},
           {{"matmul_v2", {{"X", {{2}}}, {"Y", {{2}}}}, {{"fused_reshape_Out", Longs{1}}}},
            "only [] is supported"},
           {{"mul", {{"X", {{2}}}, {"Y", {{2, 2}}}}}, "x_num_col_dims is 1"},
           {{"dropout", {{"X", {{2}}}}, {{"dropout_prob", 1.5}}}, "from 0 to 1, but is 1.5"},
           {{"softmax", {{"X", {{2}}}}, {{"axis", 0.5}}}, "attribute axis: 0.5 is not an integer"},
           {{"relu", {{"X", {{2}, {2}}}}}, "input X takes one variable, but has 2"},
           {{"relu", {{"X", {{2}}}, {"Y", {{2}}}}}, "input Y is not supported"},
           {{"relu", {{"X", {{2}}}}, {{"slope", 1}}}, "unknown attribute slope"},
       }) {
    EXPECT_ERROR(InferredShape(call), fragment);
  }
}

}  // namespace
}  // namespace scull::testing
