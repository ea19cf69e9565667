// The paths of the tuned convolutions that depend on the elements, or on sizes beyond the drawn ones.
#include <cmath>

#include "tests/support/op_cases.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

void ExpectTunedMatchesReference(const Trial& trial) {
  const TensorMap want = RunOnce(trial.model, trial.feeds, {.reference_kernels = true});
  ForEachInstructionSet([&] {
    const TensorMap got = RunOnce(trial.model, trial.feeds);
    const TensorMap threaded = RunOnce(trial.model, trial.feeds, {}, 3);
    for (const auto& [name, tensor] : want) {
      EXPECT_TRUE(Matches(got.at(name), tensor, tensor.dtype() == DType::kFloat32 ? 1e-5 : 1e-13)) << name;
      EXPECT_TRUE(Matches(threaded.at(name), got.at(name))) << name;
    }
  });
}

struct Sizes {
  int64_t rows;
  int64_t in;
  int64_t out;
  int length;
  int start;
};

// A sequence_conv whose Out@GRAD is nine tenths zeros.
Trial SparseTrial(Draw& draw, DType dtype, const Sizes& sizes, bool trainable,
                  const std::vector<std::string>& constant_inputs = {}) {
  const int padding = std::max(0, -sizes.start) + std::max(0, sizes.start + sizes.length - 1);
  const OpCase conv{"sequence_conv",
                    {{"X", {draw.Values({dtype, {sizes.rows, sizes.in}, draw.Sequences(sizes.rows)})}},
                     {"Filter", {draw.Values({dtype, {sizes.length * sizes.in, sizes.out}})}},
                     {"PaddingData", {draw.Values({dtype, {padding, sizes.in}})}}},
                    {{"contextLength", sizes.length},
                     {"contextStart", sizes.start},
                     {"paddingTrainable", trainable && padding > 0}},
                    {},
                    constant_inputs};
  Trial trial = WithGradients(MakeTrial(conv), {"out"}, draw);
  Tensor& grad = trial.feeds.at("out@GRAD");
  for (int64_t i = 0; i < grad.size(); ++i) {
    if (draw.Between(0, 9) > 0) std::fill_n(grad.bytes() + i * SizeOf(dtype), SizeOf(dtype), std::byte{0});
  }
  return trial;
}

TEST(SparseSequenceConvGrad, MatchesTheReference) {
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    const Sizes sizes{draw.Between(24, seed % 8 == 0 ? 700 : 60), draw.Between(32, 70), draw.Between(1, 40),
                      draw.Between(1, 8), draw.Between(-9, 2)};
    ExpectTunedMatchesReference(SparseTrial(draw, draw.OneOf({DType::kFloat32, DType::kFloat64}), sizes,
                                            draw.Flip(),
                                            {draw.OneOf({"", "", "X", "Filter", "PaddingData"})}));
  }
}

TEST(SparseSequenceConvGrad, SpreadsInfinityAndNanLikeTheReference) {
  Draw draw(1);
  for (const char* name : {"X0", "Filter0", "PaddingData0", "out@GRAD"}) {
    for (const float special : {NAN, INFINITY}) {
      for (const bool trainable : {false, true}) {
        SCOPED_TRACE(name);
        Trial trial = SparseTrial(draw, DType::kFloat32, {40, 35, 20, 3, -1}, trainable);
        Tensor& tensor = trial.feeds.at(name);
        tensor.data<float>()[draw.Flip() ? tensor.size() - 1 : draw.Between(0, tensor.size() - 1)] = special;
        ExpectTunedMatchesReference(trial);
      }
    }
  }
}

Trial ConvTrial(Draw& draw, const Shape& input, const Shape& filter, AttributeMap attrs) {
  attrs.emplace("paddings", std::vector{1, 2});
  const OpCase conv{"conv2d",
                    {{"Input", {draw.Values({DType::kFloat32, input})}},
                     {"Filter", {draw.Values({DType::kFloat32, filter})}}},
                    attrs};
  return WithGradients(MakeTrial(conv), {"out"}, draw);
}

TEST(TunedConv, MatchesTheReferenceAtSize) {
  Draw draw(1);
  ExpectTunedMatchesReference(ConvTrial(draw, {3, 50, 20, 19}, {70, 50, 3, 3}, {}));
  ExpectTunedMatchesReference(ConvTrial(draw, {2, 400, 3, 3}, {17, 400, 1, 1}, {}));
  ExpectTunedMatchesReference(
      ConvTrial(draw, {2, 60, 50, 36}, {40, 18, 5, 4},
                {{"data_format", "NHWC"}, {"groups", 2}, {"strides", std::vector{2, 3}}}));
}

TEST(TunedConv, SpreadsInfinityLikeTheReference) {
  Draw draw(1);
  for (const char* name : {"Input0", "Filter0", "out@GRAD"}) {
    SCOPED_TRACE(name);
    Trial trial = ConvTrial(draw, {1, 4, 6, 6}, {5, 4, 3, 3}, {{"strides", std::vector{2, 2}}});
    trial.feeds.at(name).data<float>()[0] = INFINITY;
    ExpectTunedMatchesReference(trial);
  }
}

}  // namespace
}  // namespace scull::testing
