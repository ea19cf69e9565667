#include "kernels/divisor.h"
#include "kernels/portable/device.h"

namespace scull::portable {
namespace {

template <typename T>
void ShardIndex(KernelContext& ctx) {
  const int64_t total = ctx.Int("index_num");
  const Divisor length((total - 1) / ctx.Int("nshards") + 1);
  const int64_t shard = ctx.Int("shard_id");
  const int64_t ignored = ctx.Int("ignore_value");
  const Fault fault(ctx, "X holds {}, but index_num is {}");
  const T* x = ctx.Input("X").data<T>();
  T* out = ctx.Output("Out").data<T>();
  ForEach(ctx, ctx.Input("X").size(), 8, [=] SCULL_ON_DEVICE(int64_t i) {
    const int64_t index = x[i];
    if (index < 0 || index >= total) return fault.Report(index, total);
    out[i] = static_cast<T>(index / length == shard ? index % length : ignored);
  });
}

SCULL_REGISTER_TYPED_KERNEL(shard_index, kDevice, ShardIndex, int32_t, int64_t);

}  // namespace
}  // namespace scull::portable
