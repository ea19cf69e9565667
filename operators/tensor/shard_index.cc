#include "operators/shape_rules.h"

namespace scull::operators {
namespace {

void Infer(ShapeContext& ctx) {
  CheckIntegers(ctx, "X");
  SCULL_CHECK(ctx.Int("index_num") > 0, "index_num must be positive, but is {}", ctx.Int("index_num"));
  SCULL_CHECK(ctx.Int("shard_id") >= 0 && ctx.Int("shard_id") < ctx.Int("nshards"),
              "shard_id is {}, but there are {} shards", ctx.Int("shard_id"), ctx.Int("nshards"));
  InferLikeX(ctx);
}

SCULL_REGISTER_OP(shard_index)
    .Doc(
        "Cuts the indices below index_num into `nshards` ranges of one length, which is rounded up. An index "
        "in X becomes its place within the range shard_id, or ignore_value if it lies in another.")
    .Input("X", kNoGradient)
    .Output("Out", kNoGradient)
    .RequiredAttr("index_num", AttrType::kInt)
    .RequiredAttr("nshards", AttrType::kInt)
    .RequiredAttr("shard_id", AttrType::kInt)
    .Attr("ignore_value", -1)
    .InferShape(Infer)
    .InPir();

}  // namespace
}  // namespace scull::operators
