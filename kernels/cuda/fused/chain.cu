// A chain of pointwise ops in one launch. Each thread takes its element through a short list of links.
#include "operators/fused/chain.h"

#include <sstream>

#include "kernels/binary_functions.h"
#include "kernels/cuda/broadcast.h"
#include "kernels/cuda/nn/softmax.h"
#include "kernels/lane_index.h"
#include "kernels/unary_functions.h"

namespace scull::cuda {
namespace {

// Two ops with one code would not compile, as they would label the same case.
constexpr uint32_t CodeOf(std::string_view type) { return static_cast<uint32_t>(internal::HashName(type)); }

struct Link {
  uint32_t code;
  bool has_operand;
  float a, b, c;
};

// Not inlined, as it holds every function of the table.
__device__ __attribute__((noinline)) float Apply(uint32_t code, float x, float y, float a, float b, float c) {
  using T = float;
  switch (code) {
    case CodeOf("elementwise_add"): return binary::Add::Of(x, y);
    case CodeOf("elementwise_sub"): return binary::Sub::Of(x, y);
    case CodeOf("elementwise_mul"): return binary::Mul::Of(x, y);
    case CodeOf("elementwise_div"): return binary::Div::Of(x, y);
    case CodeOf("elementwise_max"): return binary::Max::Of(x, y);
    case CodeOf("elementwise_min"): return binary::Min::Of(x, y);
    case CodeOf("elementwise_pow"): return binary::Pow::Of(x, y);
    case CodeOf("scale"): return c != 0 ? x * a + b : (x + b) * a;
    case CodeOf("clip"): return Clamp(x, a, b);
#define SCULL_FUNCTION(op, domain, formula, ...) \
  case CodeOf(#op): return formula
#define SCULL_SLOPE_BY_X(...)
#define SCULL_SLOPE_BY_OUT(...)
#include "operators/nn/unary_formulas.inc"
    default: return NAN;
  }
}

std::shared_ptr<const void> ReadLinks(const PrepareContext& ctx) {
  const auto links = std::make_shared<std::vector<Link>>();
  std::istringstream types(ctx.String("@links"));
  const double* parameters = ctx.Floats("@parameters").data();
  const auto next = [&] { return static_cast<float>(*parameters++); };
  for (std::string type; types >> type;)
    links->push_back({CodeOf(type), HasOperand(type), next(), next(), next()});
  return links;
}

class Chain {
 public:
  explicit Chain(const KernelContext& ctx) {
    for (const Link& link : *ctx.Prepared<std::vector<Link>>()) links_[length_++] = link;
    const Shape& shape = ctx.Output("Out").shape();
    for (size_t i = 0; const Tensor* input : ctx.Inputs("X")) {
      const int64_t axis = i == 0 ? -1 : ctx.Ints("@axes")[i - 1];
      inputs_[i++] = {Elements<float>(*input),
                      BroadcastIndex(shape, AlignOperand(shape, input->shape(), axis))};
    }
  }

  __device__ float operator()(int64_t element) const {
    float value = inputs_[0][element];
    int operands = 0;
#pragma unroll 1
    for (int i = 0; i < length_; ++i) {
      const Link& link = links_[i];
      const float operand = link.has_operand ? inputs_[++operands][element] : 0;
      const bool swaps = link.has_operand && link.a != 0;
      value = Apply(link.code, swaps ? operand : value, swaps ? value : operand, link.a, link.b, link.c);
    }
    return value;
  }

 private:
  struct Input {
    __device__ float operator[](int64_t element) const { return elements[index(element)]; }

    const float* elements = nullptr;
    BroadcastIndex index{{}, {}};
  };

  Link links_[kMostLinks]{};
  Input inputs_[kMostLinks + 1];
  int length_ = 0;
};

void RunChain(KernelContext& ctx) {
  const Chain chain(ctx);
  const Shape& shape = ctx.Output("Out").shape();
  float* out = Out<float>(ctx, "Out");
  if (ctx.Ints("@softmax_axis").empty()) return Tabulate(StreamOf(ctx), shape.Count(), out, chain);
  const AxisSplit split = SplitAt(shape, ctx.Ints("@softmax_axis")[0]);
  const LaneIndex lanes(split);
  ForEachTeam(
      StreamOf(ctx), split.lanes(), ThreadsForLane(split), [=] __device__(const Team& team, int64_t lane) {
        const int64_t start = lanes.Start(lane);
        team.ForEach(split.length,
                     [&](int64_t i) { out[start + i * split.inner] = chain(start + i * split.inner); });
        SoftmaxOfLane(team, out + start, split, out + start);
      });
}

SCULL_REGISTER_KERNEL(private_chain, Device::kCuda, RunChain).Prepare(ReadLinks);

}  // namespace
}  // namespace scull::cuda
