// What the random cases seldom reach in transforms, solvers, order statistics and samplers.
#include "executor/left_to_cpu.h"
#include "framework/device_stream.h"
#include "tests/cuda/comparison.h"

namespace scull::testing {
namespace {

using enum DType;
using Axes = std::vector<int64_t>;

Tensor ComplexValues(Draw& draw, DType part, const Shape& shape) {
  const Tensor parts = draw.Values({part, Shape(shape).Append(2)});
  Tensor complex = Tensor::Uninitialized({ComplexOf(part), shape});
  std::copy_n(parts.bytes(), parts.byte_size(), complex.bytes());
  return complex;
}

// Forward only.
void ExpectSameOnTheDevice(OpCase op_case, Draw& draw) {
  for (const auto& [slot, tensors] : op_case.inputs) op_case.constant_inputs.push_back(slot);
  internal::LoadCudaBackend();
  EXPECT_THAT(internal::CountOpsLeftToCpu(MakeTrial(op_case).model.program), ::testing::IsEmpty())
      << ToString(op_case);
  ExpectCudaMatchesCpu(op_case, draw);
}

TEST(CudaFourierTransforms, TakeLengthsWithAnyFactors) {
  Draw draw(0);
  for (const int64_t length : {1, 2, 3, 8, 31, 37, 74, 400, 512, 961, 1009, 2310}) {
    const AttributeMap attrs{{"axes", Axes{1}}, {"forward", draw.Flip()}, {"normalization", "ortho"}};
    ExpectSameOnTheDevice({"fft_c2c", {{"X", {ComplexValues(draw, kFloat64, {2, length, 3})}}}, attrs}, draw);
    OpCase of_real{"fft_r2c", {{"X", {draw.Values({kFloat64, {3, length}})}}}, attrs};
    of_real.attrs.emplace("onesided", draw.Flip());
    ExpectSameOnTheDevice(of_real, draw);
    // The half spectrum is too short, or too long.
    OpCase to_real{"fft_c2r", {{"X", {ComplexValues(draw, kFloat64, {3, 40})}}}, attrs};
    to_real.attrs.emplace("last_dim_size", length);
    ExpectSameOnTheDevice(to_real, draw);
  }
}

TEST(CudaComplexArithmetic, MatchesTheCpu) {
  Draw draw(0);
  for (const DType part : {kFloat32, kFloat64}) {
    const auto complex = [&](const Shape& shape) { return std::vector{ComplexValues(draw, part, shape)}; };
    for (const char* type : {"elementwise_add", "elementwise_sub", "elementwise_mul", "elementwise_div"})
      ExpectSameOnTheDevice({type, {{"X", complex({5, 1, 7})}, {"Y", complex({4, 7})}}}, draw);
    for (const char* type : {"abs", "exp"}) ExpectSameOnTheDevice({type, {{"X", complex({5, 7})}}}, draw);
    for (const char* type : {"reduce_sum", "reduce_mean"})
      ExpectSameOnTheDevice({type, {{"X", complex({5, 3, 7})}}, {{"dim", std::vector{0, 2}}}}, draw);
    ExpectSameOnTheDevice({"reduce_sum", {{"X", complex({5, 30})}}, {{"out_dtype", static_cast<int>(part)}}},
                          draw);
    ExpectSameOnTheDevice({"scale", {{"X", complex({30})}}, {{"scale", 2.0F}, {"bias", 3.0F}}}, draw);
    ExpectSameOnTheDevice({"overlap_add", {{"X", complex({2, 6, 5})}}, {{"hop_length", 2}, {"axis", -1}}},
                          draw);
    ExpectSameOnTheDevice({"angle", {{"X", {WithExtremes(draw, part, {90})}}}}, draw);
    for (const int64_t depth : {0, 5}) {
      for (int turn = 0; turn < 4; ++turn) {
        const bool turns_x = turn % 2 == 1;
        const bool turns_y = turn / 2 == 1;
        ExpectSameOnTheDevice({"matmul_v2",
                               {{"X", complex(turns_x ? Shape{2, 1, depth, 4} : Shape{2, 1, 4, depth})},
                                {"Y", complex(turns_y ? Shape{3, 6, depth} : Shape{3, depth, 6})}},
                               {{"trans_x", turns_x}, {"trans_y", turns_y}}},
                              draw);
      }
    }
  }
}

TEST(CudaComplexCasts, MatchTheCpu) {
  Draw draw(0);
  const auto cast = [&](const Tensor& x, DType to) {
    ExpectSameOnTheDevice({"cast",
                           {{"X", {x}}},
                           {{"in_dtype", static_cast<int>(x.dtype())}, {"out_dtype", static_cast<int>(to)}}},
                          draw);
  };
  for (const DType part : {kFloat32, kFloat64}) {
    Tensor x = ComplexValues(draw, part, {40});
    std::fill_n(x.bytes(), 3 * SizeOf(part), std::byte{0});  // A zero, and an imaginary number.
    for (const DType to : {kComplex64, kComplex128, kFloat32, kFloat64, kInt64, kBool}) cast(x, to);
    for (const DType from : {kFloat32, kFloat64, kInt32, kBool})
      cast(draw.Values({from, {40}}), ComplexOf(part));
  }
}

TEST(CudaComplexFills, HaveNoImaginaryParts) {
  Draw draw(0);
  for (const DType part : {kFloat32, kFloat64}) {
    const Tensor x = ComplexValues(draw, part, {9, 7});
    ExpectCudaMatchesCpu({"fill_any_like", {{"X", {x}}}, {{"value", 1.5F}}}, draw);
    ExpectCudaMatchesCpu(
        {"fill_constant_batch_size_like",
         {{"Input", {x}}},
         {{"shape", std::vector{-1, 5}}, {"value", 2.0F}, {"dtype", static_cast<int>(x.dtype())}}},
        draw);
  }
}

// No diagonal dominates, so rows change places.
TEST(CudaSolvers, ChooseTheirPivots) {
  Draw draw(0);
  for (const int64_t size : {2, 7, 30}) {
    Tensor x = draw.Values({kFloat64, {20, size, size}});
    x.data<double>()[0] = 0;
    for (const char* type : {"inverse", "determinant", "slogdeterminant"})
      ExpectSameOnTheDevice({type, {{"Input", {x}}}}, draw);
    ExpectSameOnTheDevice({"solve", {{"X", {x}}, {"Y", {draw.Values({kFloat64, {size, 3}})}}}}, draw);
  }
  Tensor singular = draw.Values({kFloat64, {9, 3, 3}});
  for (const int row : {0, 1, 2})
    singular.data<double>()[3 * row + 1] = singular.data<double>()[9 + 3 * row] = 0;
  singular.data<double>()[10] = NAN;  // Beside a pivot of 0.
  for (const char* type : {"determinant", "slogdeterminant"})
    ExpectSameOnTheDevice({type, {{"Input", {singular}}}}, draw);
}

TEST(CudaOrderStatistics, TreatTiesAndNanAsTheCpuDoes) {
  Draw draw(0);
  for (const DType dtype : {kFloat32, kFloat64, kInt32, kInt64}) {
    for (const int length : {1, 2, 9, 200, 5000}) {
      const Tensor x = WithExtremes(draw, dtype, {4, length, 5});
      ExpectSameOnTheDevice({"kthvalue", {{"X", {x}}}, {{"axis", 1}, {"k", draw.Between(1, length)}}}, draw);
      ExpectSameOnTheDevice({"mode", {{"X", {x}}}, {{"axis", 1}}}, draw);
      ExpectSameOnTheDevice({"nanmedian", {{"X", {x}}}, {{"axis", std::vector{1}}}}, draw);
      ExpectSameOnTheDevice({"median", {{"x", {x}}}, {{"axis", std::vector{1}}}}, draw);
      for (const char* type : {"cummax", "cummin"})
        ExpectSameOnTheDevice({type, {{"x", {x}}}, {{"axis", 1}}}, draw);
    }
  }
}

TEST(CudaSamplers, DrawLargeCountsAndFixedSeedsAsTheCpuDoes) {
  Draw draw(0);
  const Tensor sizes = Tensor::From<double>(std::vector<double>(40, 1e6), {40});
  const Tensor chances = Tensor::From<double>(std::vector<double>(40, 0.3), {40});
  ExpectSameOnTheDevice({"poisson", {{"X", {sizes}}}}, draw);
  ExpectSameOnTheDevice({"binomial", {{"Count", {sizes}}, {"Prob", {chances}}}}, draw);
  ExpectSameOnTheDevice({"uniform_random_inplace", {{"X", {sizes}}}, {{"seed", 7}}}, draw);
  ExpectSameOnTheDevice({"gaussian_inplace", {{"x", {sizes}}}, {{"seed", 7}}}, draw);
}

}  // namespace
}  // namespace scull::testing
