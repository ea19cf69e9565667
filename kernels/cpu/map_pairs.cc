#include "kernels/cpu/map_pairs.h"

#include <optional>

#include "kernels/cpu/broadcast_copy.h"
#include "kernels/cpu/broadcast_loop.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/reduction.h"

namespace scull::cpu {
namespace {

constexpr int64_t kStretchBytes = 8192;

// An operand as if it had the result's shape.
class Expanded {
 public:
  Expanded(const Tensor& operand, const Shape& shape, const Tensor& result)
      : elements_(operand.bytes()), size_(static_cast<int64_t>(SizeOf(operand.dtype()))) {
    if (operand.size() != result.size()) loop_.emplace(result.shape(), shape);
  }

  const std::byte* Stretch(int64_t begin, int64_t end) {
    if (!loop_) return elements_ + begin * size_;
    loop_->ForEachBlock(begin, end, [&](const BroadcastBlock& block) {
      CopyBlock(block, elements_, size_, copy_.data() + (block.offset - begin) * size_, kStretchBytes);
    });
    return copy_.data();
  }

 private:
  alignas(64) std::array<std::byte, kStretchBytes> copy_;
  const std::byte* elements_;
  int64_t size_;
  std::optional<BroadcastLoop> loop_;
};

}  // namespace

void MapPairs(CpuContext& cpu, const Pairs& pairs, PairLoop loop, Tensor& out, const Tensor* out_grad) {
  const auto size = static_cast<int64_t>(SizeOf(pairs.x.dtype()));
  const auto out_size = static_cast<int64_t>(SizeOf(out.dtype()));
  cpu.ParallelFor(out.size(), GrainForBytes(size), [&](const Part& part) {
    Expanded x(pairs.x, pairs.shapes[0], out);
    Expanded y(pairs.y, pairs.shapes[1], out);
    for (int64_t begin = part.begin, end = 0; begin < part.end; begin = end) {
      end = std::min(begin + kStretchBytes / size, part.end);
      loop({x.Stretch(begin, end), y.Stretch(begin, end),
            out_grad == nullptr ? nullptr : out_grad->bytes() + begin * size, end - begin,
            out.bytes() + begin * out_size});
    }
  });
}

void SumShares(const KernelContext& ctx, const Pairs& pairs, const std::array<PairLoop, 2>& loops,
               const std::array<Tensor*, 2>& grads) {
  const Tensor& out_grad = ctx.Input("Out@GRAD");
  const auto sum = out_grad.dtype() == DType::kFloat32 ? SumToShape<float> : SumToShape<double>;
  for (size_t side = 0; side < grads.size(); ++side) {
    if (grads[side] == nullptr) continue;
    const CpuContext::ScratchScope scope(ctx.cpu());
    const bool was_broadcast = grads[side]->size() != out_grad.size();
    Tensor shares = Tensor::Wrap(
        {out_grad.dtype(), out_grad.shape()},
        was_broadcast ? ctx.cpu().Scratch<std::byte>(out_grad.byte_size()) : grads[side]->bytes());
    MapPairs(ctx.cpu(), pairs, loops[side], shares, &out_grad);
    if (was_broadcast) sum(ctx.cpu(), shares, pairs.shapes[side], *grads[side]);
  }
}

void MapPairBlocks(CpuContext& cpu, const Pairs& pairs, PairBlockFunction map, Tensor& out) {
  const BroadcastLoop loop(out.shape(), pairs.shapes[0], pairs.shapes[1]);
  cpu.ParallelFor(out.size(), GrainForBytes(sizeof(float)), [&](const Part& part) {
    loop.ForEachBlock(part.begin, part.end, [&](const BroadcastBlock& block) {
      map(block, pairs.x.data<float>(), pairs.y.data<float>(), out.data<float>());
    });
  });
}

}  // namespace scull::cpu
