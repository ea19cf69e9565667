#include "kernels/cpu/grain.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// kGroups is 0 for any number.
template <int64_t kGroups>
void Interleave(const float* __restrict x, int64_t pixels, int64_t any_groups, int64_t width,
                float* __restrict out) {
  const int64_t groups = kGroups > 0 ? kGroups : any_groups;
  for (int64_t pixel = 0; pixel < pixels; ++pixel, x += groups * width, out += groups * width) {
    for (int64_t i = 0; i < width; ++i) {
      for (int64_t group = 0; group < groups; ++group) out[i * groups + group] = x[group * width + i];
    }
  }
}

// Where an NHWC image holds the element that has this number in NCHW order.
int64_t Locate(int64_t element, const Shape& image) {
  const int64_t pixels = image[1] * image[2];
  const int64_t plane = element / pixels;
  return (plane / image[3] * pixels + element % pixels) * image[3] + plane % image[3];
}

// For reshapes that do not keep the pixels apart, as when a model is fed another size than it was made for.
void ShuffleAnyhow(const Tensor& x, const Shape& grouped, Tensor& out) {
  const int64_t inner = grouped[3] * grouped[4];
  for (int64_t element = 0; element < x.size(); ++element) {
    const int64_t second = element / inner % grouped[2];
    const int64_t first = element / inner / grouped[2] % grouped[1];
    const int64_t moved = element + (second * grouped[1] + first - first * grouped[2] - second) * inner;
    out.data<float>()[Locate(moved, out.shape())] = x.data<float>()[Locate(element, x.shape())];
  }
}

void Shuffle(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const Shape& grouped = ctx.Input("Grouped").shape();
  Tensor& out = ctx.Output("Out");
  const int64_t channels = x.shape()[3];
  if (out.shape() != x.shape() || grouped[0] != x.shape()[0] || grouped[1] * grouped[2] != channels)
    return ShuffleAnyhow(x, grouped, out);
  ctx.cpu().ParallelFor(x.size() / channels, GrainForBytes(channels * sizeof(float)), [&](const Part& part) {
    const int64_t start = part.begin * channels;
    (grouped[1] == 2 ? Interleave<2> : Interleave<0>)(x.data<float>() + start, part.end - part.begin,
                                                      grouped[1], grouped[2], out.data<float>() + start);
  });
}

SCULL_REGISTER_KERNEL(private_shuffle, Device::kCpu, Shuffle);

}  // namespace
}  // namespace scull::cpu
