#include "kernels/cuda/small_table.h"
#include "kernels/cuda/units.h"

namespace scull::cuda {
namespace {

void Multiplex(KernelContext& ctx) {
  Stream& stream = StreamOf(ctx);
  const auto choices = ctx.Inputs("X");
  const std::span listed(ctx.cpu().Scratch<const std::byte*>(std::ssize(choices)), choices.size());
  uint64_t address_bits = 0;
  for (size_t i = 0; i < choices.size(); ++i) {
    listed[i] = Elements<std::byte>(*choices[i]);
    address_bits |= AddressOf(listed[i]);
  }
  const SmallTable<const std::byte*> starts(stream, listed);
  const Integers ids(ctx.Input("Ids"));
  const Tensor& out = ctx.Output("Out");
  const int64_t count = out.shape()[0];
  const int64_t row_bytes = static_cast<int64_t>(out.byte_size()) / count;
  const FaultSite fault = stream.ExpectFault("element {} of Ids is {}, but X has {} tensors");
  auto* rows = stream.Scratch<const std::byte*>(count);
  ForEach(stream, count, [=] __device__(int64_t row) {
    const bool exists = ids[row] >= 0 && ids[row] < starts.size();
    if (!exists) fault.Report(row, ids[row], starts.size());
    rows[row] = exists ? starts[ids[row]] + row * row_bytes : nullptr;
  });
  GatherRows(stream, rows, address_bits, count, row_bytes, Elements<std::byte>(out));
}

SCULL_REGISTER_KERNEL(multiplex, Device::kCuda, Multiplex);

}  // namespace
}  // namespace scull::cuda
