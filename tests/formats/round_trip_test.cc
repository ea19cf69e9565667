#include <fstream>

#include "scull/model_io.h"
#include "scull/tensor_io.h"
#include "tests/support/tensors.h"
#include "tests/support/text_model.h"

namespace scull::testing {
namespace {

namespace fs = std::filesystem;

class Files : public ::testing::Test {
 protected:
  Files() : folder_(::testing::TempDir() + Format("scull-{}", getpid())) { fs::create_directories(folder_); }
  ~Files() override { fs::remove_all(folder_); }

  fs::path At(const std::string& name) const { return folder_ / name; }

 private:
  fs::path folder_;
};

TEST_F(Files, AModelGivesTheSameResultsInBothEncodings) {
  Draw draw(0);
  const Model model = TextModel();
  const TensorMap feeds = DrawText(draw, 30);
  for (const char* name : {"folder", "binary.pdmodel", "text.pbtxt"}) {
    const Model loaded = LoadModel(SaveModel(model, At(name)));
    EXPECT_EQ(loaded.program.fetches, model.program.fetches);
    EXPECT_TRUE(
        Matches(RunOnce(loaded, feeds).at("probabilities"), RunOnce(model, feeds).at("probabilities")))
        << name;
  }
}

TEST_F(Files, WeightsThatAnotherProgramSharesAreNotReplaced) {
  Model model = TextModel();
  SaveModel(model, At("model.pdmodel"));
  SaveModel(model, At("model.pbtxt"));
  model.parameters["bias2"].data<float>()[0] += 1;
  EXPECT_ERROR(SaveModel(model, At("model.pbtxt")), "belong to model.pdmodel too");
  EXPECT_TRUE(Matches(LoadModel(At("")).parameters.at("bias2"), TextModel().parameters.at("bias2")));
}

TEST_F(Files, AProgramWithoutWeightsLoadsOnlyOnRequest) {
  SaveModel({TextModel().program}, At(""));
  EXPECT_ERROR(LoadModel(At("")), "the weights are missing");
  EXPECT_EQ(LoadModel(At(""), {.require_weights = false}).program.fetches, TextModel().program.fetches);
}

TEST_F(Files, EveryKindOfAttributeSurvives) {
  const std::vector<Attribute::Element> scalars{true, int64_t{9007199254740993}, 0.1,
                                                Attribute::Complex{1, -2}};
  const Op op{"anything",
              {{"X", {"a", "\xff\"\n模型"}}, {"Empty", {}}, {"@axis", {"a"}}, {"@sizes[]", {"a", "b"}}},
              {{"Out", {"b"}}},
              {{"int", -1},
               {"long", INT64_MIN},
               {"float", 0.1F},
               {"double", 0.1},
               {"bool", false},
               {"text", std::string("\0\x80", 2)},
               {"ints", std::vector<int>{}},
               {"longs", Longs{1, -2}},
               {"floats", Floats{1e-45F, INFINITY}},
               {"doubles", std::vector{1e300}},
               {"bools", std::vector{true, false}},
               {"texts", std::vector<std::string>{"", "x"}},
               {"block", {AttrType::kBlock, {int64_t{1}}}},
               {"blocks", {AttrType::kBlocks, {int64_t{1}}}},
               {"scalar", {AttrType::kScalar, {scalars[1]}}},
               {"scalars", {AttrType::kScalars, scalars}}}};
  Model model;
  model.program.blocks.push_back({0, {}, {op}});
  for (const char* name : {"binary.pdmodel", "text.pbtxt"}) {
    const Block block = LoadProgram(SaveModel(model, At(name))).blocks.at(1);
    EXPECT_EQ(block.parent, 0);
    EXPECT_EQ(block.ops.at(0).inputs, op.inputs);
    EXPECT_TRUE(block.ops.at(0).attrs == op.attrs) << name;
  }
}

TensorMap OddTensors() {
  Draw draw(0);
  TensorMap tensors;
  for (const DType dtype : {DType::kBool, DType::kInt8, DType::kUInt8, DType::kInt16, DType::kInt32,
                            DType::kInt64, DType::kFloat16, DType::kFloat32, DType::kFloat64}) {
    tensors[Format("{}/a@GRAD", dtype)] = draw.Values({dtype, draw.Sizes(draw.Between(0, 4), 30)});
  }
  tensors["ragged"] = draw.Values({DType::kFloat32, {3, 2}, {{0, 2, 2}, {0, 0, 3}}});
  tensors["空"] = draw.Values({DType::kFloat32, {0, 2}});
  return tensors;
}

TEST_F(Files, TensorsSurviveAsNpzAndAsParameters) {
  const TensorMap tensors = OddTensors();
  ProgramBuilder builder;
  for (const auto& [name, tensor] : tensors) builder.Parameter(name, tensor);
  SaveNpz(tensors, At("tensors.npz"));
  for (const TensorMap& loaded :
       {LoadNpz(At("tensors.npz")), LoadModel(SaveModel(builder.Build(), At("model"))).parameters}) {
    EXPECT_EQ(loaded.size(), tensors.size());
    for (const auto& [name, tensor] : tensors) EXPECT_TRUE(Matches(loaded.at(name), tensor)) << name;
  }
  SaveNpz({}, At("tensors.npz"));
  EXPECT_TRUE(LoadNpz(At("tensors.npz")).empty());
}

TEST_F(Files, NpyHoldsOneTensorWithoutALod) {
  const Tensor scalar = Tensor::From<double>({2.5}, {});
  SaveNpy(scalar, At("a.npy"));
  EXPECT_ERROR(SaveNpy(OddTensors().at("ragged"), At("a.npy")), "cannot hold a LoD");
  EXPECT_ERROR(SaveNpy(Tensor::Zeros({DType::kBFloat16, {1}}), At("a.npy")), "NumPy has no dtype bfloat16");
  EXPECT_TRUE(Matches(LoadNpy(At("a.npy")), scalar));
  EXPECT_EQ(std::distance(fs::directory_iterator(At("")), {}), 1);
}

TEST_F(Files, AParameterIsNeverReadFromOutsideTheModelsFolder) {
  ProgramBuilder builder;
  builder.Parameter("../w", Tensor::From<float>({1}, {1}));
  SaveModel(builder.Build(), At("model"));
  fs::rename(At("model/model.pdiparams"), At("w"));
  EXPECT_ERROR(LoadModel(At("model")), "the weights are missing");
}

TEST_F(Files, DamageGivesAnErrorOrAResultButNoCrash) {
  Draw draw(0);
  const TensorMap feeds = DrawText(draw, 5);
  for (const char* name : {"model.pdmodel", "model.pdiparams", "feeds.npz"}) {
    int errors = 0;
    for (int round = 0; round < 150; ++round) {
      SaveModel(TextModel(), At(""));
      SaveNpz(feeds, At("feeds.npz"));
      // A parameter file's structure lies at its start.
      const auto span =
          std::string_view(name).ends_with("params") ? 40 : static_cast<int64_t>(fs::file_size(At(name)));
      std::fstream(At(name), std::ios::in | std::ios::out)
          .seekp(draw.Between(0, span - 1))
          .put(static_cast<char>(draw.Between(0, 255)));
      errors +=
          ErrorOf([&] { RunOnce(LoadModel(At("")), LoadNpz(At("feeds.npz"))); }) == "(no error)" ? 0 : 1;
    }
    EXPECT_GT(errors, 30) << name;
  }
}

}  // namespace
}  // namespace scull::testing
