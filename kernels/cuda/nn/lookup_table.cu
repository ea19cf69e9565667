#include "kernels/cuda/sort/sort_rows.h"
#include "kernels/cuda/units.h"
#include "kernels/table_ids.h"

namespace scull::cuda {
namespace {

class TableRows {
 public:
  explicit TableRows(const KernelContext& ctx)
      : ids_(ctx.Input("Ids")), table_(ctx, "W"), fault_(StreamOf(ctx).ExpectFault(kIdOutsideTable)) {}

  // The row of the table that this element of Ids names. It is kPaddingRow after a fault too.
  __device__ int64_t operator[](int64_t index) const {
    const int64_t id = ids_[index];
    if (table_.IsPadding(id)) return kPaddingRow;
    if (table_.Holds(id)) return id;
    fault_.Report(index, id, table_.rows - 1);
    return kPaddingRow;
  }

 private:
  Integers ids_;
  TableIds table_;
  FaultSite fault_;
};

void Lookup(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const TableRows rows(ctx);
  const int64_t count = ctx.Input("Ids").size();
  const int64_t row_bytes = ctx.Input("W").shape()[1] * SizeOf(ctx.Input("W").dtype());
  const auto* table = In<std::byte>(ctx, "W");
  auto* sources = stream.Scratch<const std::byte*>(count);
  ForEach(stream, count, [=] __device__(int64_t i) {
    const int64_t row = rows[i];
    sources[i] = row == kPaddingRow ? nullptr : table + row * row_bytes;
  });
  GatherRows(stream, sources, AddressOf(table), count, row_bytes, Out<std::byte>(ctx, "Out"));
}

// Sorting brings equal ids together, and the first of each run sums it. Atomics would not repeat.
template <typename T>
void LookupGrad(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const int64_t count = ctx.Input("Ids").size();
  Fill(stream, ctx.Output("W@GRAD"), 0);
  if (count == 0) return;
  const TableRows rows(ctx);
  const KeyedRows<int64_t> sorted = SortRows<int64_t>(
      stream, 1, count, [=] __device__(int64_t /*row*/, int64_t index) { return rows[index]; });
  const int64_t width = ctx.Input("W").shape()[1];
  const T* out_grad = In<T>(ctx, "Out@GRAD");
  T* table_grad = Out<T>(ctx, "W@GRAD");
  ForEach(stream, count * width, [=] __device__(int64_t i) {
    const int64_t first = i / width;
    const int64_t row = sorted.keys[first];
    if (row == kPaddingRow || (first > 0 && sorted.keys[first - 1] == row)) return;
    T sum = 0;
    for (int64_t at = first; at < count && sorted.keys[at] == row; ++at)
      sum += out_grad[sorted.positions[at] * width + i % width];
    table_grad[row * width + i % width] = sum;
  });
}

SCULL_REGISTER_KERNEL(lookup_table, Device::kCuda, Lookup);
SCULL_REGISTER_KERNEL(lookup_table_v2, Device::kCuda, Lookup);
SCULL_REGISTER_TYPED_KERNEL(lookup_table_grad, Device::kCuda, LookupGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(lookup_table_v2_grad, Device::kCuda, LookupGrad, float, double);

}  // namespace
}  // namespace scull::cuda
