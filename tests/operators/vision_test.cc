// The corners of resampling, detection and quantization where Paddle cannot be the judge.
#include <cmath>

#include "tests/support/op_cases.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

Tensor Row(const Floats& pixels) { return Tensor::From(pixels, {1, 1, 1, std::ssize(pixels)}); }
Tensor Ints(const std::vector<int>& values) { return Tensor::From(values, {std::ssize(values)}); }

Floats Compute(const OpCase& op_case) {
  const Trial trial = MakeTrial(op_case);
  return RunOnce(trial.model, trial.feeds).at("out").ToVector<float>();
}

TEST(Interpolation, RepeatsTheEdgeWhereOutSizeOutrunsTheScale) {
  EXPECT_EQ(Compute({"nearest_interp_v2",
                     {{"X", {Row({1, 2})}}, {"OutSize", {Ints({1, 4})}}},
                     {{"interp_method", "nearest"}, {"align_corners", false}, {"scale", Floats{1, 1}}}}),
            (Floats{1, 2, 2, 2}));
}

TEST(GridSampler, GivesZeroAtPlacesThatAreNotFinite) {
  const Tensor grid = Tensor::From(Floats{NAN, 0, INFINITY, 0, 1, 0}, {1, 1, 3, 2});
  EXPECT_EQ(Compute({"grid_sampler", {{"X", {Row({1, 2})}}, {"Grid", {grid}}}}), (Floats{0, 0, 2}));
}

TEST(GridSampler, RoundsToTheNearestVoxel) {
  const Tensor x = Tensor::From(Floats{1, 2, 3}, {1, 1, 1, 1, 3});
  const Tensor grid = Tensor::From(Floats{-1.3F, 0, 0, -0.3F, 0, 0, 1.3F, 0, 0}, {1, 1, 1, 3, 3});
  EXPECT_EQ(Compute({"grid_sampler", {{"X", {x}}, {"Grid", {grid}}}, {{"mode", "nearest"}}}),
            (Floats{1, 2, 3}));
}

TEST(RoiAlign, RefusesRegionsThatDoNotFit) {
  const auto align = [](float right, const std::vector<int>& counts) {
    const Tensor region = Tensor::From(Floats{0, 0, right, 1}, {1, 4});
    return Compute({"roi_align", {{"X", {Row({1, 2})}}, {"ROIs", {region}}, {"RoisNum", {Ints(counts)}}}});
  };
  EXPECT_ERROR(align(1e30F, {1}), "too large to sample");
  EXPECT_ERROR(align(1, {0}), "RoisNum adds up to 0, but ROIs has 1 rows");
  EXPECT_ERROR(align(1, {0, 1}), "ROIs are for 2 images, but X has 1");
}

TEST(RoiAlign, GivesZeroForARegionWithoutSamples) {
  const Tensor region = Tensor::From(Floats{1, 0, 1, 1}, {1, 4});
  EXPECT_EQ(Compute({"roi_align",
                     {{"X", {Row({1, 2})}}, {"ROIs", {region}}, {"RoisNum", {Ints({1})}}},
                     {{"aligned", true}}}),
            Floats{0});
}

TEST(QuantizedPrograms, MayAnnotateAnyOp) {
  const auto relu = [](const AttributeMap& attrs) {
    return Compute({"relu", {{"X", {Row({-1, 2})}}}, attrs});
  };
  EXPECT_EQ(relu({{"quantization_type", "qat_with_weight"},
                  {"bit_length", 8},
                  {"activation_bits", 8},
                  {"skip_quant", true},
                  {"out_threshold", 1.0F},
                  {"Out0_threshold", 1.0F}}),
            (Floats{0, 2}));
  EXPECT_ERROR(relu({{"score_threshold", 1.0F}}), "unknown attribute score_threshold");
}

}  // namespace
}  // namespace scull::testing
