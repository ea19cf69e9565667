// Whole networks on the device, with all the passes, against the CPU's plain kernels.
#include "framework/device_stream.h"
#include "scull/transforms.h"
#include "tests/support/random_network.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

TEST(CudaNetworks, MatchTheCpuForwardAndBackward) {
  for (int seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    Draw draw(seed);
    Network net(draw, {draw.Between(1, 2), draw.OneOf({1, 3, 8}), draw.Between(1, 10), draw.Between(1, 10)});
    std::string last = net.Conv("x", draw.OneOf({4, 6, 16}), 3);
    for (int layers = draw.Between(1, 8); layers > 0; --layers) last = net.RandomLayer(last);
    if (draw.Flip()) last = net.RandomHead(last);
    Model model = net.Build();
    TensorMap feeds = net.DrawFeeds();
    model.program.fetches = {last};
    if (seed % 2 == 1) {
      model.program = AppendBackward(model.program, {last}, {"x", "w0"});
      feeds[last + "@GRAD"] = draw.Values({DType::kFloat32, net.ShapeOf(last)});
    }
    const TensorMap got = RunOnce(model, feeds, {.device = Device::kCuda});
    for (const auto& [name, want] : RunOnce(model, feeds, {.reference_kernels = true}))
      EXPECT_TRUE(Matches(got.at(name), want, 1e-3)) << name;
  }
}

TEST(CudaNetworks, RunInAStreamOfTheCallers) {
  Draw draw(0);
  Network net(draw, {1, 3, 5, 5});
  const std::string out = net.Conv("x", 4, 3);
  const TensorMap feeds = net.DrawFeeds();
  const Plan plan(net.Build(), {.fetches = {out}, .device = Device::kCuda});
  const auto own = internal::OpenDeviceStream();
  for (int round = 0; round < 2; ++round)  // The first session leaves the stream as it was.
    EXPECT_TRUE(Matches(Session(plan, {.cuda_stream = own->stream()}).Run(feeds).at(out),
                        Session(plan).Run(feeds).at(out)));
}

TEST(CudaNetworks, KeepToOneGpu) {
  internal::OpenDeviceStream();
  UseGpu(0);
  EXPECT_ERROR(UseGpu(1), "already uses GPU 0");
}

}  // namespace
}  // namespace scull::testing
