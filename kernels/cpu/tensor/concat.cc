#include <cstring>

#include "kernels/cpu/grain.h"
#include "kernels/cpu/simd/copies.h"
#include "kernels/joined_layout.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

std::byte* BytesOf(const Tensor& tensor) { return const_cast<std::byte*>(tensor.bytes()); }

template <Way kWay, LayoutReader kRead = ReadJoinedLayout<kWay>>
void ReferenceMove(KernelContext& ctx) {
  const JoinedLayout layout = kRead(ctx, BytesOf);
  for (const Piece& piece : layout.pieces) {
    if (piece.data == nullptr || piece.width == 0) continue;
    for (int64_t row = 0; row < layout.rows; ++row) {
      std::byte* joined = layout.joined + row * layout.width + piece.offset;
      std::byte* own = piece.data + row * piece.width;
      std::memcpy(kWay == Way::kJoin ? joined : own, kWay == Way::kJoin ? own : joined, piece.width);
    }
  }
}

// Moves the bytes [left, right) of the rows [top, bottom).
template <Way kWay>
void MoveRectangle(const JoinedLayout& layout, int64_t top, int64_t bottom, int64_t left, int64_t right) {
  // Every piece visits a band of rows in turn, so a band should stay in the first-level cache.
  constexpr int64_t kBandBytes = 16 << 10;
  constexpr int64_t kLeastBandRows = 16;
  const int64_t band = std::max(RoughQuotient(kBandBytes, layout.width), kLeastBandRows);
  const Stores stores = ChooseStores(2 * layout.rows * layout.width);
  for (int64_t row = top; row < bottom; row += band) {
    const int64_t rows = std::min(band, bottom - row);
    for (const Piece& piece : layout.pieces) {
      const int64_t begin = std::max(left, piece.offset);
      const int64_t width = std::min(right, piece.offset + piece.width) - begin;
      if (piece.data == nullptr || width <= 0) continue;
      std::byte* joined = layout.joined + row * layout.width + begin;
      std::byte* own = piece.data + row * piece.width + (begin - piece.offset);
      if constexpr (kWay == Way::kJoin) {
        CopyRows({own, piece.width}, {joined, layout.width}, rows, width, stores);
      } else {
        CopyRows({joined, layout.width}, {own, piece.width}, rows, width, stores);
      }
    }
  }
}

template <Way kWay, LayoutReader kRead = ReadJoinedLayout<kWay>>
void Move(KernelContext& ctx) {
  constexpr int64_t kRowsToShareEvenly = 8;
  const JoinedLayout layout = kRead(ctx, BytesOf);
  CpuContext& cpu = ctx.cpu();
  if (layout.rows >= kRowsToShareEvenly * cpu.threads()) {
    cpu.ParallelFor(layout.rows, GrainForBytes(layout.width), [&](const Part& part) {
      MoveRectangle<kWay>(layout, part.begin, part.end, 0, layout.width);
    });
  } else {
    cpu.ParallelFor(layout.width, GrainForBytes(layout.rows), [&](const Part& part) {
      MoveRectangle<kWay>(layout, 0, layout.rows, part.begin, part.end);
    });
  }
}

SCULL_REGISTER_KERNEL(concat, Device::kCpu, ReferenceMove<Way::kJoin>);
SCULL_REGISTER_KERNEL(concat, Device::kCpu, Move<Way::kJoin>).Priority(kTuned);
SCULL_REGISTER_KERNEL(concat_grad, Device::kCpu, ReferenceMove<Way::kSplit>);
SCULL_REGISTER_KERNEL(concat_grad, Device::kCpu, Move<Way::kSplit>).Priority(kTuned);
SCULL_REGISTER_KERNEL(split, Device::kCpu, (ReferenceMove<Way::kSplit, ReadSplitLayout>));
SCULL_REGISTER_KERNEL(split, Device::kCpu, (Move<Way::kSplit, ReadSplitLayout>)).Priority(kTuned);

}  // namespace
}  // namespace scull::cpu
