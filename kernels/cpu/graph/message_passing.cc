#include "kernels/cpu/broadcast_loop.h"
#include "kernels/cpu/tensor/combine.h"
#include "kernels/cpu/tensor/picking.h"
#include "operators/graph/messages.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

// The node at one end of each edge.
std::span<const int64_t> ReadNodes(KernelContext& ctx, Name slot, const Tensor& nodes) {
  const Integers indices(ctx.Input(slot));
  const std::span ends = ScratchRows(ctx.cpu(), ctx.Input(slot).size());
  for (int64_t edge = 0; int64_t& node : ends) {
    node = indices[edge];
    SCULL_CHECK(node >= 0 && node < nodes.shape()[0], "element {} of {} is {}, but there are {} rows", edge,
                slot.text(), node, nodes.shape()[0]);
    ++edge;
  }
  return ends;
}

// Makes a message from a row of x and a row of y.
template <typename T>
class Messages {
 public:
  Messages(KernelContext& ctx, const Tensor& x, const Tensor& y, const Tensor& out)
      : operation_(ReadMessageOp(ctx)),
        elements_{x.data<T>(), y.data<T>()},
        widths_{RowShape(x).Count(), RowShape(y).Count()} {
    if (out.size() == 0) return;
    const Shape message = RowShape(out);
    const auto [first, second] = AlignOperands(RowShape(x), RowShape(y), -1);
    const BroadcastLoop loop(message, first, second);
    size_t count = 0;
    loop.ForEachBlock(0, message.Count(), [&](const BroadcastBlock& /*block*/) { ++count; });
    blocks_ = {ctx.cpu().Scratch<BroadcastBlock>(static_cast<int64_t>(count)), count};
    auto next = blocks_.begin();
    loop.ForEachBlock(0, message.Count(), [&](const BroadcastBlock& block) { *next++ = block; });
  }

  void Write(int64_t x_row, int64_t y_row, T* message) const {
    const T* x = elements_[0] + x_row * widths_[0];
    const T* y = elements_[1] + y_row * widths_[1];
    if (operation_ == Combination::kSum)
      return Map(x, y, message, [](T a, T b) { return WrappingAdd(a, b); });
    Map(x, y, message, [](T a, T b) { return WrappingMultiply(a, b); });
  }

 private:
  // Both functions commute, so either operand may be the one that repeats.
  void Map(const T* x, const T* y, T* message, auto function) const {
    for (const BroadcastBlock& block : blocks_) {
      const auto& [left, right] = block.operands;
      for (int64_t row = 0; row < block.rows; ++row) {
        const T* a = x + left.offset + row * left.row_stride;
        const T* b = y + right.offset + row * right.row_stride;
        T* out = message + block.offset + row * block.columns;
        if (left.repeats_along_row) std::swap(a, b);
        if (left.repeats_along_row || right.repeats_along_row) {
          std::transform(a, a + block.columns, out, [&, lone = *b](T each) { return function(each, lone); });
        } else {
          std::transform(a, a + block.columns, b, out, function);
        }
      }
    }
  }

  Combination operation_;
  std::array<const T*, 2> elements_;
  std::array<int64_t, 2> widths_;
  std::span<BroadcastBlock> blocks_;
};

// Pools message_of(edge, room for one) at each edge's target, and returns how many each row got. A thread
// owns some rows and looks through all edges, so that each row's messages keep their order.
template <typename T, typename MessageOf>
std::span<const int64_t> Receive(CpuContext& cpu, std::span<const int64_t> targets, Combination pooling,
                                 const MessageOf& message_of, Tensor& out) {
  const int64_t width = RowShape(out).Count();
  const std::span counts = ScratchRows(cpu, out.shape()[0]);
  const int64_t degree = 1 + std::ssize(targets) / std::ssize(counts);
  T* totals = out.data<T>();
  cpu.ParallelFor(std::ssize(counts), GrainForBytes(degree * width * sizeof(T)), [&](const Part& part) {
    T* room = part.cpu.Scratch<T>(width);
    std::fill(counts.begin() + part.begin, counts.begin() + part.end, 0);
    for (int64_t edge = 0; edge < std::ssize(targets); ++edge) {
      const int64_t row = targets[edge];
      if (row < part.begin || row >= part.end) continue;
      Combine(counts[row]++ == 0 ? Combination::kLast : pooling, message_of(edge, room), width,
              totals + row * width);
    }
    for (int64_t row = part.begin; row < part.end; ++row) {
      const std::span pooled(totals + row * width, width);
      if (counts[row] == 0) std::ranges::fill(pooled, 0);
      if (pooling != Combination::kMean || counts[row] < 2) continue;
      for (T& total : pooled) total /= static_cast<T>(counts[row]);
    }
  });
  return counts;
}

template <typename T>
void StoreCounts(std::span<const int64_t> counts, Tensor* out) {
  if (out != nullptr)
    std::ranges::transform(counts, out->data<T>(), [](int64_t count) { return static_cast<T>(count); });
}

template <typename T, typename MessageOf>
void ReceiveAtNodes(KernelContext& ctx, const MessageOf& message_of) {
  Tensor& out = ctx.Output("Out");
  StoreCounts<int32_t>(
      Receive<T>(ctx.cpu(), ReadNodes(ctx, "Dst_index", out), ReadPooling(ctx, "reduce_op"), message_of, out),
      ctx.OptionalOutput("Dst_count"));
}

template <typename T>
void SendRecv(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const std::span sources = ReadNodes(ctx, "Src_index", x);
  ReceiveAtNodes<T>(ctx, [&, rows = x.data<T>(), width = RowShape(x).Count()](int64_t edge, T* /*room*/) {
    return rows + sources[edge] * width;
  });
}

template <typename T>
void SendUeRecv(KernelContext& ctx) {
  const std::span sources = ReadNodes(ctx, "Src_index", ctx.Input("X"));
  const Messages<T> messages(ctx, ctx.Input("X"), ctx.Input("Y"), ctx.Output("Out"));
  ReceiveAtNodes<T>(ctx, [&](int64_t edge, T* room) {
    messages.Write(sources[edge], edge, room);
    return room;
  });
}

template <typename T>
void SendUv(KernelContext& ctx) {
  Tensor& out = ctx.Output("out");
  const std::span sources = ReadNodes(ctx, "src_index", ctx.Input("x"));
  const std::span targets = ReadNodes(ctx, "dst_index", ctx.Input("y"));
  const Messages<T> messages(ctx, ctx.Input("x"), ctx.Input("y"), out);
  const int64_t width = RowShape(out).Count();
  T* rows = out.data<T>();
  ctx.cpu().ParallelFor(std::ssize(sources), GrainForBytes(width * sizeof(T)), [&](const Part& part) {
    for (int64_t edge = part.begin; edge < part.end; ++edge)
      messages.Write(sources[edge], targets[edge], rows + edge * width);
  });
}

template <typename T>
void SegmentPool(KernelContext& ctx) {
  Tensor& out = ctx.Output("Out");
  const std::span segments = ReadNodes(ctx, "SegmentIds", out);
  const auto fall = std::ranges::is_sorted_until(segments);
  SCULL_CHECK(fall == segments.end(), "SegmentIds must not decrease, but has {} after {}", fall[0], fall[-1]);
  const auto row_of = [rows = ctx.Input("X").data<T>(), width = RowShape(out).Count()](
                          int64_t row, T* /*room*/) { return rows + row * width; };
  StoreCounts<T>(Receive<T>(ctx.cpu(), segments, ReadPooling(ctx, "pooltype"), row_of, out),
                 ctx.OptionalOutput("SummedIds"));
}

SCULL_REGISTER_TYPED_KERNEL(graph_send_recv, Device::kCpu, SendRecv, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(graph_send_ue_recv, Device::kCpu, SendUeRecv, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(graph_send_uv, Device::kCpu, SendUv, float, double, int32_t, int64_t);
SCULL_REGISTER_TYPED_KERNEL(segment_pool, Device::kCpu, SegmentPool, float, double, int32_t, int64_t);

}  // namespace
}  // namespace scull::cpu
