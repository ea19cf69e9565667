#pragma once

#include <span>

#include "kernels/axis_split.h"
#include "operators/tensor/slicing.h"
#include "scull/op_context.h"

// concat and concat_grad see the joined tensor as rows, one for each index of the axes in front of `axis`.
// Each piece holds a stretch of every row. concat copies the pieces in; concat_grad and split copy them out.
namespace scull {

struct Piece {
  std::byte* data;  // Null if this slice of the gradient is not wanted.
  int64_t offset;   // In bytes, within a joined row.
  int64_t width;
};

struct JoinedLayout {
  std::byte* joined;
  int64_t rows;
  int64_t width;
  std::span<const Piece> pieces;  // In the CPU's scratch memory.
};

enum class Way : uint8_t { kJoin, kSplit };

template <Way kWay>
JoinedLayout ReadJoinedLayout(const KernelContext& ctx, std::byte* (*bytes_of)(const Tensor&)) {
  const auto inputs = ctx.Inputs("X");
  const std::span<const Tensor* const> holders =
      kWay == Way::kJoin ? inputs : std::span<const Tensor* const>(ctx.Outputs("X@GRAD"));
  const Tensor& joined = kWay == Way::kJoin ? ctx.Output("Out") : ctx.Input("Out@GRAD");
  const int axis = joined.shape().ResolveAxis(ctx.Int("axis"));
  const int64_t step =
      joined.shape().Count(axis + 1, joined.rank()) * static_cast<int64_t>(SizeOf(joined.dtype()));
  const std::span pieces(ctx.cpu().Scratch<Piece>(std::ssize(inputs)), inputs.size());
  int64_t width = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    pieces[i] = {holders[i] ? bytes_of(*holders[i]) : nullptr, width, inputs[i]->shape()[axis] * step};
    width += pieces[i].width;
  }
  return {bytes_of(joined), joined.shape().Count(0, axis), width, pieces};
}

using LayoutReader = JoinedLayout (*)(const KernelContext&, std::byte* (*bytes_of)(const Tensor&));

inline JoinedLayout ReadSplitLayout(const KernelContext& ctx, std::byte* (*bytes_of)(const Tensor&)) {
  const Tensor& x = ctx.Input("X");
  const auto outputs = ctx.Outputs("Out");
  const auto [rows, total, inner] = SplitAt(x.shape(), ctx.Int("axis"));
  const int64_t step = inner * static_cast<int64_t>(SizeOf(x.dtype()));
  const std::span pieces(ctx.cpu().Scratch<Piece>(std::ssize(outputs)), outputs.size());
  int64_t width = 0;
  for (size_t i = 0; i < outputs.size(); ++i) {
    pieces[i] = {outputs[i] ? bytes_of(*outputs[i]) : nullptr, width, SizeOfSection(ctx, i, total) * step};
    width += pieces[i].width;
  }
  return {bytes_of(x), rows, width, pieces};
}

}  // namespace scull
