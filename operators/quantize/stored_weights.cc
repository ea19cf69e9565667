// Weights that are stored as integers.
#include "framework/compose.h"
#include "scull/op_schema.h"

namespace scull::operators {
namespace {

void LowerLogarithmic(Builder& b) {
  constexpr int64_t kMagnitudes = 128;
  const Value magnitudes = Reshape(b["Dict"], {kMagnitudes, 1});
  const Value values = b.Call("lookup_table_v2", {{"W", Concat({-magnitudes, magnitudes})},
                                                  {"Ids", Cast(b["X"], DType::kInt64) + kMagnitudes}});
  b.Set("Out", Apply("squeeze2", values, {{"axes", Axes{-1}}}));
}

// The order in which a GPU's kernels read a matrix of levels, whose 32-bit words hold 2 * `pairs` each.
Value OrderForGpu(Value levels, int64_t pairs, int64_t arch) {
  constexpr int64_t kVolta = 70;
  constexpr int64_t kTileRows = 64;
  if (arch == kVolta) return Transpose(Reshape(levels, {0, -1, pairs, 2}), {0, 1, 3, 2});
  const Value columns = Reshape(Transpose(levels, {1, 0}), {0, -1, pairs, 4, 2});
  const Value tiles = Reshape(Transpose(columns, {0, 1, 3, 4, 2}), {0, -1, kTileRows});
  return Transpose(Reshape(Transpose(tiles, {1, 2, 0}), {0, 0, -1, pairs}), {2, 0, 3, 1});
}

void LowerWeightQuantize(Builder& b) {
  const std::string& algo = b.String("algo");
  const bool has_nibbles = algo == "weight_only_int4";
  SCULL_CHECK(has_nibbles || algo == "weight_only_int8" || algo == "llm.int8", "algo = {}", algo);
  const double top = has_nibbles ? 7 : 127;
  const int64_t group = b.Int("group_size");
  const Value x = Cast(b["X"], DType::kFloat32);
  const Value groups = Reshape(x, Concat({Sizes(b, {group < 0 ? 1 : -1, group}), SizeOf(x, 1)}));
  const Value largest = Apply("reduce_max", Apply("abs", groups), {{"dim", Axes{1}}});
  const Value scales =
      Cast(largest / FullLike(largest, top), algo == "llm.int8" ? DType::kFloat32 : b["X"].dtype());
  b.Set("Scale", group < 0 ? Reshape(scales, Axes{-1}) : scales);

  const Value rounded = Apply("round", groups / Unsqueeze(Cast(scales, DType::kFloat32), {1}));
  const Value levels = Reshape(Apply("clip", rounded, {{"min", -top}, {"max", top}}), ShapeOf(x));
  if (algo == "llm.int8") return b.Set("Out", Cast(Transpose(levels, {1, 0}), DType::kInt8));
  Value bytes = OrderForGpu(levels + (top + 1), has_nibbles ? 4 : 2, b.Int("arch"));
  if (has_nibbles) {
    const Value nibbles = Reshape(bytes, {-1, 2});
    bytes = Slice(nibbles, 1, 0, 1) + Slice(nibbles, 1, 1, 2) * 16;
  }
  b.Set("Out",
        Cast(Cast(Reshape(bytes, Concat({Sizes(b, {-1}), SizeOf(x, 0)})), DType::kInt32), DType::kInt8));
}

SCULL_REGISTER_OP(dequantize_abs_max)
    .Doc("X * Scale / max_range in float32, for integers X.")
    .Input("X", kNoGradient)
    .Input("Scale")
    .Output("Out")
    .RequiredAttr("max_range", AttrType::kFloat)
    .LowersTo([](Builder& b) { b.Become("fake_dequantize_max_abs", {{"X", Cast(b["X"], DType::kFloat32)}}); })
    .InPir();

SCULL_REGISTER_OP(dequantize_log)
    .Doc("Dict[X] where the int8 X is not negative, and otherwise -Dict[X + 128]. Dict has 128 elements.")
    .Input("Dict")
    .Input("X", kNoGradient)
    .Output("Out")
    .LowersTo(LowerLogarithmic)
    .InPir({.operands = {"X", "Dict"}});

SCULL_REGISTER_OP(private_weight_quantize)
    .Input("X")
    .Output("Out")
    .Output("Scale")
    .Attr("algo", "weight_only_int8")
    .Attr("arch", 80)
    .Attr("group_size", -1)
    .LowersTo(LowerWeightQuantize)
    .InPir();

}  // namespace
}  // namespace scull::operators
