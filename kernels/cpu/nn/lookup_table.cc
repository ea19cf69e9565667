#include <bit>
#include <cstring>

#include "kernels/cpu/grain.h"
#include "kernels/cpu/integers.h"
#include "kernels/table_ids.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

class TableRows {
 public:
  explicit TableRows(const KernelContext& ctx)
      : ids_(ctx.Input("Ids")), size_(ctx.Input("Ids").size()), table_(ctx, "W") {}

  int64_t size() const { return size_; }

  // The row of the table that this element of Ids names, or kPaddingRow.
  int64_t operator[](int64_t index) const {
    const int64_t id = ids_[index];
    if (table_.IsPadding(id)) return kPaddingRow;
    SCULL_CHECK(table_.Holds(id), kIdOutsideTable, index, id, table_.rows - 1);
    return id;
  }

 private:
  Integers ids_;
  int64_t size_;
  TableIds table_;
};

// Row i of Out becomes the table's row row_of(i).
template <typename RowOf>
void CopyTableRows(const KernelContext& ctx, int64_t count, const RowOf& row_of) {
  const Tensor& table = ctx.Input("W");
  const size_t row_bytes = table.shape()[1] * SizeOf(table.dtype());
  std::byte* out = ctx.Output("Out").bytes();
  ctx.cpu().ParallelFor(count, GrainForBytes(static_cast<int64_t>(row_bytes)), [&](const Part& part) {
    for (int64_t index = part.begin; index < part.end; ++index) {
      if (const int64_t row = row_of(index); row == kPaddingRow) {
        std::memset(out + index * row_bytes, 0, row_bytes);
      } else {
        std::memcpy(out + index * row_bytes, table.bytes() + row * row_bytes, row_bytes);
      }
    }
  });
}

void Lookup(KernelContext& ctx) {
  const TableRows rows(ctx);
  CopyTableRows(ctx, rows.size(), [&](int64_t index) { return rows[index]; });
}

void LookUpDistinctRows(KernelContext& ctx) {
  const TableRows rows(ctx);
  auto* index = ctx.Output("Index").data<int64_t>();
  auto* distinct = ctx.cpu().Scratch<int64_t>(rows.size() + 1);
  // A hash table of places in `distinct`, at most half full.
  // It is sized by the ids, as the vocabulary may be huge.
  constexpr int64_t kVacant = -1;
  const int bits = static_cast<int>(std::bit_width<uint64_t>(2 * rows.size() + 1));
  const std::span places(ctx.cpu().Scratch<int64_t>(int64_t{1} << bits), size_t{1} << bits);
  std::ranges::fill(places, kVacant);
  int64_t count = 0;
  for (int64_t i = 0; i < rows.size(); ++i) {
    const int64_t row = rows[i];
    size_t slot = static_cast<uint64_t>(row) * 0x9e3779b97f4a7c15 >> (64 - bits);
    while (places[slot] != kVacant && distinct[places[slot]] != row) slot = (slot + 1) & (places.size() - 1);
    if (places[slot] == kVacant) {
      distinct[count] = row;
      places[slot] = count++;
    }
    index[i] = places[slot];
  }
  index[rows.size()] = count;
  distinct[count] = kPaddingRow;
  CopyTableRows(ctx, std::min(count + 1, rows.size()), [&](int64_t place) { return distinct[place]; });
}

template <typename T>
void LookupGrad(KernelContext& ctx) {
  const TableRows rows(ctx);
  Tensor& table_grad = ctx.Output("W@GRAD");
  const int64_t width = table_grad.shape()[1];
  const T* out_grad = ctx.Input("Out@GRAD").data<T>();
  std::fill_n(table_grad.data<T>(), table_grad.size(), T{0});
  for (int64_t index = 0; index < rows.size(); ++index) {
    const int64_t row = rows[index];
    if (row == kPaddingRow) continue;
    T* sum = table_grad.data<T>() + row * width;
    std::transform(sum, sum + width, out_grad + index * width, sum, std::plus());
  }
}

SCULL_REGISTER_KERNEL(lookup_table, Device::kCpu, Lookup);
SCULL_REGISTER_KERNEL(lookup_table_v2, Device::kCpu, Lookup);
SCULL_REGISTER_KERNEL(private_lookup_table, Device::kCpu, LookUpDistinctRows);
SCULL_REGISTER_KERNEL(private_lookup_table_v2, Device::kCpu, LookUpDistinctRows);
SCULL_REGISTER_TYPED_KERNEL(lookup_table_grad, Device::kCpu, LookupGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(lookup_table_v2_grad, Device::kCpu, LookupGrad, float, double);

}  // namespace
}  // namespace scull::cpu
