#include "kernels/cpu/broadcast_copy.h"

#include "kernels/cpu/broadcast_loop.h"
#include "kernels/cpu/grain.h"
#include "kernels/cpu/simd/copies.h"

namespace scull::cpu {

void CopyBlock(const BroadcastBlock& block, const std::byte* elements, int64_t size, std::byte* to,
               int64_t total_bytes) {
  const BroadcastBlock::Operand& source = block.operands[0];
  const StridedRows<const std::byte> from{elements + source.offset * size, source.row_stride * size};
  const int64_t width = block.columns * size;
  if (source.repeats_along_row && size > 8) {
    for (int64_t row = 0; row < block.rows; ++row)
      CopyRows({from.first + row * from.stride}, {to + row * width, size}, block.columns, size);
  } else if (source.repeats_along_row) {
    RepeatAlongRows(from, size, to, block.rows, width);
  } else {
    CopyRows(from, {to, width}, block.rows, width, ChooseStores(total_bytes));
  }
}

void BroadcastCopy(CpuContext& cpu, const std::byte* elements, const Shape& shape, Tensor& out) {
  const auto size = static_cast<int64_t>(SizeOf(out.dtype()));
  const BroadcastLoop loop(out.shape(), shape);
  cpu.ParallelFor(out.size(), GrainForBytes(size), [&](const Part& part) {
    loop.ForEachBlock(part.begin, part.end, [&](const BroadcastBlock& block) {
      CopyBlock(block, elements, size, out.bytes() + block.offset * size,
                static_cast<int64_t>(out.byte_size()));
    });
  });
}

}  // namespace scull::cpu
