#include <cstring>

#include "kernels/cpu/grain.h"
#include "scull/kernel.h"

namespace scull::cpu {
namespace {

class TableRows {
 public:
  static constexpr int64_t kPadding = -1;

  explicit TableRows(const KernelContext& ctx)
      : ids_(ctx.Input("Ids")), padding_id_(ctx.Int("padding_idx")), rows_(ctx.Input("W").shape()[0]) {}

  int64_t size() const { return ids_.size(); }

  // The row of the table that this element of Ids names, or kPadding.
  int64_t operator[](int64_t index) const {
    const int64_t id =
        ids_.dtype() == DType::kInt64 ? ids_.data<int64_t>()[index] : ids_.data<int32_t>()[index];
    if (id == padding_id_ && padding_id_ != -1) return kPadding;
    SCULL_CHECK(id >= 0 && id < rows_, "element {} of Ids is {}, but the table has only the rows 0 to {}",
                index, id, rows_ - 1);
    return id;
  }

 private:
  const Tensor& ids_;
  int64_t padding_id_;
  int64_t rows_;
};

void Lookup(KernelContext& ctx) {
  const TableRows rows(ctx);
  const Tensor& table = ctx.Input("W");
  const size_t row_bytes = table.shape()[1] * SizeOf(table.dtype());
  std::byte* out = ctx.Output("Out").bytes();
  ctx.cpu().ParallelFor(rows.size(), GrainForBytes(static_cast<int64_t>(row_bytes)), [&](const Part& part) {
    for (int64_t index = part.begin; index < part.end; ++index) {
      if (const int64_t row = rows[index]; row == TableRows::kPadding) {
        std::memset(out + index * row_bytes, 0, row_bytes);
      } else {
        std::memcpy(out + index * row_bytes, table.bytes() + row * row_bytes, row_bytes);
      }
    }
  });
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
    if (row == TableRows::kPadding) continue;
    T* sum = table_grad.data<T>() + row * width;
    std::transform(sum, sum + width, out_grad + index * width, sum, std::plus());
  }
}

SCULL_REGISTER_KERNEL(lookup_table, Device::kCpu, Lookup);
SCULL_REGISTER_KERNEL(lookup_table_v2, Device::kCpu, Lookup);
SCULL_REGISTER_TYPED_KERNEL(lookup_table_grad, Device::kCpu, LookupGrad, float, double);
SCULL_REGISTER_TYPED_KERNEL(lookup_table_v2_grad, Device::kCpu, LookupGrad, float, double);

}  // namespace
}  // namespace scull::cpu
