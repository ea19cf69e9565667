#include "kernels/cuda/sequences.h"
#include "kernels/cuda/small_table.h"
#include "kernels/cuda/units.h"
#include "kernels/joined_layout.h"

namespace scull::cuda {
namespace {

// One launch for any number of pieces: each unit of the joined tensor looks its piece up in a table.
template <Way kWay, typename Unit>
void MoveUnits(Stream& stream, const JoinedLayout& layout) {
  constexpr auto kUnit = static_cast<int64_t>(sizeof(Unit));
  const SmallTable<Piece> pieces(stream, layout.pieces);
  const Divisor width(layout.width / kUnit);
  auto* joined = reinterpret_cast<Unit*>(layout.joined);
  ForEach(stream, layout.rows * layout.width / kUnit, [=] __device__(int64_t i) {
    const int64_t row = i / width;
    const int64_t offset = i % width * kUnit;
    const Piece piece =
        pieces[FindLastStart(pieces.size(), offset, [&](int64_t at) { return pieces[at].offset; })];
    if (piece.data == nullptr) return;
    Unit& own = *reinterpret_cast<Unit*>(piece.data + row * piece.width + (offset - piece.offset));
    if (kWay == Way::kJoin) joined[i] = own;
    if (kWay == Way::kSplit) own = joined[i];
  });
}

template <Way kWay, LayoutReader kRead = ReadJoinedLayout<kWay>>
void Move(KernelContext& ctx) {
  const JoinedLayout layout = kRead(ctx, Elements<std::byte>);
  uint64_t bits = AddressOf(layout.joined);
  for (const Piece& piece : layout.pieces) bits |= piece.width == 0 ? 0 : AddressOf(piece.data) | piece.width;
  WithWidestUnit(bits, [&]<typename Unit>(Unit) { MoveUnits<kWay, Unit>(StreamOf(ctx), layout); });
}

SCULL_REGISTER_KERNEL(concat, Device::kCuda, Move<Way::kJoin>);
SCULL_REGISTER_KERNEL(concat_grad, Device::kCuda, Move<Way::kSplit>);
SCULL_REGISTER_KERNEL(split, Device::kCuda, (Move<Way::kSplit, ReadSplitLayout>));

}  // namespace
}  // namespace scull::cuda
