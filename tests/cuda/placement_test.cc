// Which ops a plan for the GPU leaves to the CPU.
#include <set>

#include "executor/left_to_cpu.h"
#include "framework/device_stream.h"
#include "framework/op_support.h"
#include "framework/registry.h"
#include "scull/program_builder.h"
#include "tests/support/draw.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

using enum DType;
using Ints = std::vector<int>;
using Counts = std::map<std::string, int64_t>;

Counts LeftToCpu(const ProgramBuilder& builder) {
  internal::LoadCudaBackend();
  return internal::CountOpsLeftToCpu(builder.Build().program);
}

TEST(CudaPlacement, CountsNeitherShapesNorWhatIsFoldedOrUnused) {
  ProgramBuilder builder;
  const std::string x = builder.Feed("x", kFloat32, {-1, 30});
  const std::string square = builder.Parameter("square", Draw(0).Values({kFloat32, {30, 30}}));
  const std::string product =
      builder.Call("matmul_v2", {{"X", {x}}, {"Y", {builder.Call("inverse", {{"Input", {square}}})}}});
  const std::string reshaped =
      builder.Call("reshape2", {{"X", {product}}, {"Shape", {builder.Call("shape", {{"Input", {x}}})}}});
  builder.Call("where_index", {{"Condition", {x}}});
  builder.Fetch(reshaped);
  EXPECT_EQ(LeftToCpu(builder), Counts());

  for (const std::string& condition : {product, reshaped})
    builder.Fetch(builder.Call("where_index", {{"Condition", {condition}}}));
  EXPECT_EQ(LeftToCpu(builder), (Counts{{"where_index", 2}}));
}

TEST(CudaPlacement, OnlyOpsWhoseSizesDependOnTheDataLackAKernel) {
  internal::LoadCudaBackend();
  // Three read only sizes, one stops the run, one reads a result whose size depends on the data, and the last
  // is the tests' own.
  const std::set<std::string> of_the_host{"lod_array_length",   "shape",   "size", "assert",
                                          "masked_select_grad", "cpu_only"};
  for (const internal::OpInfo* op : internal::ListOps()) {
    const bool is_public = !op->type.starts_with("private_");
    if (!is_public || op->kernel_sizes_outputs() || of_the_host.contains(op->type)) continue;
    const std::vector<Device> devices = FindSupport(*op).devices;
    const bool has_kernel = internal::HasKernel(op->type, Device::kCpu, kUnknown);
    EXPECT_TRUE(!has_kernel || std::ranges::count(devices, Device::kCuda) > 0) << op->type;
  }
}

TEST(CudaPlacement, ASpectrumStaysOnTheDevice) {
  ProgramBuilder builder;
  const std::string spectrum = builder.Call("fft_r2c", {{"X", {builder.Feed("x", kFloat32, {-1, 400})}}},
                                            {{"axes", std::vector<int64_t>{1}},
                                             {"forward", true},
                                             {"normalization", "backward"},
                                             {"onesided", true}});
  const std::string power = builder.Call(
      "elementwise_mul", {{"X", {spectrum}}, {"Y", {builder.Call("conj", {{"X", {spectrum}}})}}});
  builder.Fetch(builder.Call("real", {{"X", {power}}}));
  EXPECT_EQ(LeftToCpu(builder), Counts());
}

// Only the run tells whether the squeeze drops an axis, so the plan knows no dtype behind it.
TEST(CudaPlacement, AnOpOfUnknownDTypeTakesWhateverTheRunBrings) {
  Draw draw(0);
  for (const DType dtype : {kFloat32, kInt64}) {  // cuBLAS has no product of integers.
    ProgramBuilder builder;
    builder.Feed("x", dtype, {-1, -1, -1});
    Model model = builder.Build();
    model.program.blocks[0].ops = {
        {"squeeze2", {{"X", {"x"}}}, {{"Out", {"matrix"}}}, {{"axes", Ints{0}}}},
        {"matmul_v2", {{"X", {"matrix"}}, {"Y", {"matrix"}}}, {{"Out", {"product"}}}},
        {"cast", {{"X", {"product"}}}, {{"Out", {"complex"}}}, {{"in_dtype", 5}, {"out_dtype", 23}}},
        {"abs", {{"X", {"complex"}}}, {{"Out", {"magnitude"}}}}};
    model.program.fetches = {"product", "magnitude"};
    const TensorMap feeds{{"x", draw.Values({dtype, {1, 6, 6}})}};
    const TensorMap got = RunOnce(model, feeds, {.device = Device::kCuda});
    for (const auto& [name, want] : RunOnce(model, feeds))
      EXPECT_TRUE(Matches(got.at(name), want, 1e-5)) << name;
    EXPECT_EQ(internal::CountOpsLeftToCpu(model.program), Counts());
  }
}

}  // namespace
}  // namespace scull::testing
