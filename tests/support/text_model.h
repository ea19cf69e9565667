#pragma once

#include "scull/program_builder.h"
#include "tests/support/draw.h"

namespace scull::testing {

inline constexpr int kVocabulary = 50;

// A text classifier with random weights. It takes "words" and fetches "probabilities" and "ranking".
inline Model TextModel() {
  Draw draw(0);
  ProgramBuilder builder;
  const auto weights = [&](const std::string& name, const Shape& shape) {
    return builder.Parameter(name, draw.Values({DType::kFloat32, shape}));
  };
  const auto words = builder.Feed("words", DType::kInt64, {-1}, 1);
  const auto embedded =
      builder.Call("lookup_table_v2", {{"Ids", {words}}, {"W", {weights("table", {kVocabulary, 16})}}});
  std::vector<std::string> features;
  for (const int length : {2, 3}) {
    const auto filter = weights(Format("filter{}", length), {int64_t{16} * length, 20});
    const auto convolved =
        builder.Call("sequence_conv", {{"X", {embedded}}, {"Filter", {filter}}}, {{"contextLength", length}});
    const auto biased = builder.Call("elementwise_add",
                                     {{"X", {convolved}}, {"Y", {weights(Format("bias{}", length), {20})}}});
    features.push_back(builder.Call("sequence_pool", {{"X", {builder.Call("tanh", {{"X", {biased}}})}}},
                                    {{"pooltype", "MAX"}}));
  }
  const auto joined = builder.Call("concat", {{"X", features}}, {{"axis", 1}});
  const auto scores = builder.Call("mul", {{"X", {joined}}, {"Y", {weights("classes", {40, 5})}}});
  builder.Fetch(builder.Call("softmax", {{"X", {scores}}}, {}, "probabilities"));
  builder.Append({"argsort", {{"X", {"probabilities"}}}, {{"Out", {"sorted"}}, {"Indices", {"ranking"}}}});
  builder.Fetch("ranking");
  return builder.Build();
}

inline TensorMap DrawText(Draw& draw, int64_t words) {
  return {{"words", draw.Values({DType::kInt64, {words}, draw.Sequences(words)}, 0, kVocabulary - 1)}};
}

// With labels.
inline TensorMap DrawExamples(int64_t count) {
  Draw draw(1);
  Lod::Offsets offsets{0};
  for (int64_t i = 0; i < count; ++i) offsets.push_back(offsets.back() + draw.Between(1, 9));
  // Some rows of the table are never used.
  return {{"words", draw.Values({DType::kInt64, {offsets.back()}, Lod{offsets}}, 3, kVocabulary - 9)},
          {"label", draw.Values({DType::kInt64, {count}}, 0, 4)}};
}

}  // namespace scull::testing
