#include "scull/kernel.h"

namespace scull::cpu {
namespace {

template <typename T>
void ShardIndex(KernelContext& ctx) {
  const Tensor& x = ctx.Input("X");
  const int64_t total = ctx.Int("index_num");
  const int64_t length = (total - 1) / ctx.Int("nshards") + 1;
  const int64_t shard = ctx.Int("shard_id");
  const int64_t ignored = ctx.Int("ignore_value");
  std::transform(x.data<T>(), x.data<T>() + x.size(), ctx.Output("Out").data<T>(), [&](int64_t index) {
    SCULL_CHECK(index >= 0 && index < total, "X holds {}, but index_num is {}", index, total);
    return static_cast<T>(index / length == shard ? index % length : ignored);
  });
}

SCULL_REGISTER_TYPED_KERNEL(shard_index, Device::kCpu, ShardIndex, int32_t, int64_t);

}  // namespace
}  // namespace scull::cpu
