// Every op on the CUDA device against the CPU, forward and backward.
#include <cmath>
#include <cstring>

#include "framework/device_stream.h"
#include "framework/op_support.h"
#include "framework/registry.h"
#include "kernels/divisor.h"
#include "tests/cuda/comparison.h"

namespace scull::testing {
namespace {

using enum DType;

class CudaKernels : public ::testing::TestWithParam<std::string> {};

// An op that has no CUDA kernel still shows whether the copies around it are right.
TEST_P(CudaKernels, MatchTheCpuOnRandomCases) {
  internal::LoadCudaBackend();
  const std::vector<Device> devices = FindSupport(internal::GetOp(GetParam())).devices;
  const int cases = std::ranges::count(devices, Device::kCuda) > 0 ? 48 : 4;
  for (int seed = 1; seed <= cases; ++seed) {
    Draw draw(seed);
    const CaseSize size{draw.OneOf({kFloat32, kFloat64}), seed % 12 == 0 ? 30'000 : 1'000, true};
    ExpectCudaMatchesCpu(DrawCase(GetParam(), draw, size), draw);
  }
}

INSTANTIATE_TEST_SUITE_P(Ops, CudaKernels, ::testing::ValuesIn(OpsWithCases()),
                         [](const auto& test) { return test.param; });

TEST(CudaKernelsOfTheCoreOps, ServeEveryDTypeThatTheCpuDoes) {
  internal::LoadCudaBackend();
  for (const char* type : {"sequence_conv", "sequence_conv_grad", "expand_v2", "expand_v2_grad",
                           "sequence_mask", "concat", "concat_grad", "argsort", "argsort_grad"}) {
    EXPECT_EQ(internal::ListDTypes(internal::FindKernels(type, Device::kCuda)),
              internal::ListDTypes(internal::FindKernels(type, Device::kCpu)))
        << type;
  }
}

TEST(CudaDivisor, IsExactForAnySize) {
  Draw draw(0);
  const auto up_to = [&](int64_t most) {
    return (int64_t{draw.Between(0, INT32_MAX)} << 32 | draw.Between(0, INT32_MAX)) & most;
  };
  const auto sizes = [&](int bits) {
    const int64_t power = int64_t{1} << bits;
    return std::array{power, power + 1, power + (power - 1), power + up_to(power - 1)};
  };
  for (int bits = 0; bits < 63; ++bits) {
    for (const int64_t by : sizes(bits)) {
      const int64_t last_multiple = INT64_MAX / by * by;
      for (const int64_t dividend :
           {int64_t{0}, by - 1, by, last_multiple - 1, last_multiple, INT64_MAX, up_to(INT64_MAX)}) {
        ASSERT_EQ(dividend / Divisor(by), dividend / by) << dividend << " / " << by;
        ASSERT_EQ(dividend % Divisor(by), dividend % by) << dividend << " % " << by;
      }
    }
  }
}

// On both sides of each length at which another sort takes over, or a row takes more threads.
TEST(CudaArgsort, IsStableAndOrdersNanAndZerosAsTheCpuDoes) {
  Draw draw(0);
  for (const int64_t length : {1,   4,   5,   16,   17,   32,   33,   64,   65,   128,  129,  256,
                               257, 512, 513, 1024, 1025, 2048, 2049, 4096, 4097, 8192, 8193, 40'000}) {
    for (const DType dtype : {kFloat32, kFloat64, kInt32, kInt64}) {
      const bool is_strided = draw.Flip();
      const int64_t lanes = 3 + 3000 / length;
      const Tensor x = WithExtremes(draw, dtype, is_strided ? Shape{length, lanes} : Shape{lanes, length});
      ExpectCudaMatchesCpu(
          {"argsort", {{"X", {x}}}, {{"axis", is_strided ? 0 : 1}, {"descending", draw.Flip()}}}, draw);
    }
  }
}

TEST(CudaArgsort, SortsSmallIntegers) {
  Draw draw(0);
  for (const DType dtype : {kUInt8, kInt8, kInt16}) {
    const Trial trial =
        MakeTrial({"argsort", {{"X", {draw.Values({dtype, {40, 30}})}}}, {{"axis", draw.Between(0, 1)}}});
    const TensorMap got = RunOnce(trial.model, trial.feeds, {.device = Device::kCuda});
    for (const auto& [name, want] : RunOnce(trial.model, trial.feeds))
      EXPECT_TRUE(Matches(got.at(name), want));
  }
}

TEST(CudaArgsort, KeepsTheBitsOfZerosAndNan) {
  Draw draw(0);
  for (const int64_t length : {100, 5000}) {
    const Tensor x = WithExtremes(draw, kFloat32, {length});
    const Trial trial = MakeTrial({"argsort", {{"X", {x}}}, {{"descending", draw.Flip()}}});
    const Tensor want = RunOnce(trial.model, trial.feeds).at("out");
    const Tensor got = RunOnce(trial.model, trial.feeds, {.device = Device::kCuda}).at("out");
    EXPECT_EQ(std::memcmp(got.bytes(), want.bytes(), want.byte_size()), 0) << length;
  }
}

// These sort only some groups of each lane, whose last is not full.
TEST(CudaTopK, FindsTheSameTiesAsTheCpu) {
  Draw draw(0);
  const auto check = [&](const Tensor& x, int k, int axis) {
    ExpectCudaMatchesCpu({"top_k_v2", {{"X", {x}}}, {{"k", k}, {"axis", axis}, {"largest", draw.Flip()}}},
                         draw);
  };
  for (const DType dtype : {kFloat32, kFloat64, kInt32, kInt64}) {
    for (const int k : {1, 2, 7, 100}) {
      check(WithExtremes(draw, dtype, {2, 5003}), k, 1);
      check(draw.Values({dtype, {5003, 3}}, 0, 500), k, 0);
    }
  }
  check(draw.Values({kFloat32, {1100, 1001}}), 5, 1);
}

TEST(CudaSequenceConv, MatchesTheCpuOnLargeInputs) {
  Draw draw(0);
  for (const bool trainable : {false, true}) {
    const int64_t out_width = trainable ? 3 : 4;  // Rows that are aligned, and rows that are not.
    Tensor x = draw.Values({kFloat32, {3000, 300}, {{0, 1, 3, 3, 10, 2990, 3000}}});
    x.data<float>()[3 * 300] = INFINITY;
    OpCase op_case{"sequence_conv",
                   {{"X", {x}}, {"Filter", {draw.Values({kFloat32, {1500, out_width}})}}},
                   {{"contextLength", 5}, {"contextStart", -1}, {"paddingTrainable", trainable}}};
    if (trainable) op_case.inputs["PaddingData"] = {draw.Values({kFloat32, {4, 300}})};
    ExpectCudaMatchesCpu(op_case, draw);
  }
  const Tensor narrow = draw.Values({kFloat64, {40'000, 3}, {{0, 5, 40'000}}});
  ExpectCudaMatchesCpu({"sequence_conv",
                        {{"X", {narrow}}, {"Filter", {draw.Values({kFloat64, {108, 3}})}}},
                        {{"contextLength", 36}, {"contextStart", -20}}},
                       draw);
}

TEST(CudaSequencePool, MatchesTheCpuWhereThreadsShareASequence) {
  Draw draw(0);
  for (const char* type : {"AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST"}) {
    Tensor x = draw.Values({kFloat32, {3000, 5}, {{0, 2, 2, 700, 3000}}});
    for (int64_t i = 0; i < x.size(); i += 7) x.data<float>()[i] = draw.OneOf({9.0F, -9.0F});
    x.data<float>()[2 * 5] = x.data<float>()[900 * 5 + 1] = NAN;
    ExpectCudaMatchesCpu({"sequence_pool", {{"X", {x}}}, {{"pooltype", type}, {"pad_value", 2.0F}}}, draw);
  }
}

TEST(CudaKernelsAtSize, MatchTheCpu) {
  Draw draw(1);
  const auto values = [&](const Shape& shape, DType dtype = kFloat32) { return draw.Values({dtype, shape}); };
  OpCase many_pieces{"concat", {}, {{"axis", 1}}};
  for (int i = 0; i < 700; ++i) many_pieces.inputs["X"].push_back(values({3, i % 5}));
  for (const OpCase& op_case : std::vector<OpCase>{
           many_pieces,
           {"argsort", {{"X", {values({40, 5000})}}}},
           {"argsort", {{"X", {values({9000}, kFloat64)}}}},
           {"concat", {{"X", {values({50, 8}), values({50, 0}), values({50, 64})}}}, {{"axis", 1}}},
           {"expand_v2", {{"X", {values({2, 1})}}}, {{"shape", std::vector{2, 40'000}}}},
           {"expand_v2", {{"X", {values({5, 1}, kBool)}}}, {{"shape", std::vector{3, 5, 48}}}},
           {"expand_v2", {{"X", {values({1, 7, 1})}}}, {{"shape", std::vector{300, 7, 20}}}},
           {"softmax", {{"X", {values({3, 2000, 2})}}}, {{"axis", 1}}},
           {"softmax", {{"X", {values({2, 3, 9000})}}}, {{"axis", 1}}},
           {"softmax", {{"X", {values({2, 32'768})}}}, {{"axis", 1}}},
           {"softmax", {{"X", {values({2, 16'385}, kFloat64)}}}, {{"axis", 1}}},
           {"softmax", {{"X", {values({33'000, 2})}}}, {{"axis", 0}}},
           {"argsort", {{"X", {values({3, 70, 45})}}}, {{"axis", 1}}},
           {"lookup_table_v2",
            {{"W", {values({900, 130})}}, {"Ids", {draw.Values({kInt64, {1000}}, 0, 899)}}}},
           {"lookup_table_v2", {{"W", {values({9, 4})}}, {"Ids", {draw.Values({kInt64, {5000}}, 0, 8)}}}},
       }) {
    ExpectCudaMatchesCpu(op_case, draw);
  }
}

// Too many weights for a team, so that each step is a product.
TEST(CudaKernelsOfWideRecurrentLayers, MatchTheCpu) {
  constexpr int64_t kWidth = 210;
  Draw draw(0);
  const auto values = [&](const Shape& shape, const Lod& lod = {}) {
    Tensor tensor = draw.Values({kFloat32, shape, lod});
    for (float& value : std::span(tensor.data<float>(), tensor.size()))
      value /= 10;  // Or the states are chaotic.
    return tensor;
  };
  const Lod lod{{0, 2, 2, 7, 10}};
  ExpectCudaMatchesCpu({"lstm",
                        {{"Input", {values({10, 4 * kWidth}, lod)}},
                         {"Weight", {values({kWidth, 4 * kWidth})}},
                         {"Bias", {values({1, 7 * kWidth})}},
                         {"H0", {values({4, kWidth})}},
                         {"C0", {values({4, kWidth})}}},
                        {{"use_peepholes", true}, {"is_reverse", true}},
                        {"Hidden", "Cell"}},
                       draw);
  ExpectCudaMatchesCpu({"gru",
                        {{"Input", {values({10, 3 * kWidth}, lod)}},
                         {"Weight", {values({kWidth, 3 * kWidth})}},
                         {"Bias", {values({1, 3 * kWidth})}},
                         {"H0", {values({4, kWidth})}}},
                        {},
                        {"Hidden"}},
                       draw);
  for (const int64_t blocks : {3, 4}) {
    OpCase rnn{"rnn",
               {{"Input", {values({4, 3, 5})}}, {"SequenceLength", {Tensor::From<int32_t>({4, 0, 2}, {3})}}},
               {{"mode", blocks == 4 ? "LSTM" : "GRU"}, {"hidden_size", int{kWidth}}, {"is_bidirec", true}},
               {"Out"}};
    rnn.inputs["Input"][0].data<float>()[5] = NAN;  // In the padding.
    for (int64_t state = 2; state < blocks; ++state) {
      rnn.inputs["PreState"].push_back(values({2, 3, kWidth}));
      rnn.outputs.emplace_back("State");
    }
    for (const int64_t inputs : {int64_t{5}, kWidth, int64_t{5}, kWidth})
      rnn.inputs["WeightList"].push_back(values({blocks * kWidth, inputs}));
    for (int bias = 0; bias < 4; ++bias) rnn.inputs["WeightList"].push_back(values({blocks * kWidth}));
    ExpectCudaMatchesCpu(rnn, draw);
  }
}

// Runs of equal indices that span many stretches.
TEST(CudaKernelsOnRepeatedIndices, MatchTheCpu) {
  Draw draw(0);
  const Tensor ids = draw.Values({kInt64, {5000}}, 0, 6);
  ExpectCudaMatchesCpu(
      {"gather", {{"X", {draw.Values({kFloat64, {2, 9, 3}})}}, {"Index", {ids}}}, {{"axis", 1}}}, draw);
  for (const bool overwrites : {false, true}) {
    ExpectCudaMatchesCpu({"scatter",
                          {{"X", {draw.Values({kFloat64, {9, 3}})}},
                           {"Ids", {ids}},
                           {"Updates", {draw.Values({kFloat64, {5000, 3}})}}},
                          {{"overwrite", overwrites}}},
                         draw);
  }
}

TEST(CudaKernelsOnBadElements, SayWhatTheCpuSays) {
  Draw draw(0);
  const auto values = [&](const Shape& shape) { return std::vector{draw.Values({kFloat32, shape})}; };
  const auto integers = [](const std::vector<int64_t>& elements, const Shape& shape) {
    return std::vector{Tensor::From<int64_t>(elements, shape)};
  };
  const auto floats = [](const Floats& elements, const Shape& shape) {
    return std::vector{Tensor::From<float>(elements, shape)};
  };
  for (const OpCase& op_case : std::vector<OpCase>{
           {"scatter", {{"X", values({3, 2})}, {"Ids", integers({0, 3}, {2})}, {"Updates", values({2, 2})}}},
           {"index_put",
            {{"x", values({3, 2})},
             {"indices", {integers({0, 1}, {2})[0], integers({1, -3}, {2})[0]}},
             {"value", values({2})}}},
           {"graph_send_recv",
            {{"X", values({3, 2})},
             {"Src_index", integers({0, 1}, {2})},
             {"Dst_index", integers({1, 3}, {2})}}},
           {"segment_pool", {{"X", values({3, 2})}, {"SegmentIds", integers({1, 0, 2}, {3})}}},
           {"gather_tree", {{"Ids", integers({1, 2}, {2, 1, 1})}, {"Parents", integers({0, 1}, {2, 1, 1})}}},
           {"warpctc",
            {{"Logits", values({4, 1, 3})},
             {"Label", {Tensor::From<int32_t>({1, 3}, {1, 2})}},
             {"LogitsLength", integers({4}, {1})},
             {"LabelLength", integers({2}, {1})}}},
           {"crf_decoding",
            {{"Emission", values({1, 2, 3})},
             {"Transition", values({5, 3})},
             {"Length", integers({3}, {1})}}},
           {"multiplex", {{"X", {values({2, 3})[0], values({2, 3})[0]}}, {"Ids", integers({1, 2}, {2, 1})}}},
           {"shard_index",
            {{"X", integers({1, 9}, {2, 1})}},
            {{"index_num", 8}, {"nshards", 2}, {"shard_id", 0}}},
           {"edit_distance",
            {{"Hyps", integers({1, 2}, {1, 2})},
             {"Refs", integers({1, 2}, {1, 2})},
             {"HypsLength", integers({3}, {1})},
             {"RefsLength", integers({1}, {1})}}},
           {"bernoulli", {{"X", floats({0.5F, 1.1F}, {2})}}},
           {"poisson", {{"X", floats({2, INFINITY}, {2})}}},
           {"multinomial", {{"X", floats({1, -0.25F}, {2})}}},
           {"multinomial", {{"X", floats({1, 2, 0, 1}, {2, 2})}}, {{"num_samples", 2}}},
           {"top_p_sampling", {{"x", floats({1, NAN}, {1, 2})}, {"ps", floats({1}, {1})}}},
           {"histogram", {{"X", floats({1, INFINITY}, {2})}}},
           {"inverse", {{"Input", floats({1, 0, 0, 1, 1, 2, 2, 4}, {2, 2, 2})}}},
           {"solve", {{"X", floats({1, 2, 2, 4}, {2, 2})}, {"Y", values({3, 2, 5})}}},
           {"cholesky", {{"X", floats({1, 2, 2, 1}, {2, 2})}}},
       }) {
    const Trial trial = MakeTrial(op_case);
    const std::string want = ErrorOf([&] { RunOnce(trial.model, trial.feeds); });
    EXPECT_THAT(want, ::testing::HasSubstr(op_case.type));
    EXPECT_EQ(ErrorOf([&] { RunOnce(trial.model, trial.feeds, {.device = Device::kCuda}); }), want);
  }
}

TEST(CudaKernelsOnSpecialValues, MatchTheCpu) {
  const Floats special{NAN, INFINITY, -INFINITY, -0.0F, 1e-40F, 2.5F};
  for (const char* type : {"relu", "tanh", "softmax", "sequence_pool", "sequence_conv", "sequence_mask"}) {
    for (int seed = 0; seed < 24; ++seed) {
      Draw draw(seed);
      OpCase op_case = DrawCase(type, draw, {kFloat32, 400});
      if (op_case.type == "sequence_mask") op_case.attrs.at("maxlen") = 9;
      Tensor& x = op_case.inputs.at("X")[0];
      if (x.size() > 0) x.data<float>()[draw.Between(0, x.size() - 1)] = special[seed % special.size()];
      ExpectCudaMatchesCpu(op_case, draw);
    }
  }
}

}  // namespace
}  // namespace scull::testing
