#pragma once

#include <array>
#include <map>
#include <optional>
#include <unordered_map>

#include "framework/graph/rewriter.h"

// What the pass channels_last knows about images, and how their axes move.
namespace scull::internal {

// Where each axis of an NCHW image lies in the NHWC one.
inline constexpr std::array<int64_t, 4> kAxisInNhwc{0, 3, 1, 2};

bool IsChannelsFirst(const Rewriter& op, const std::string& layout_attr);
// The attribute with its axes where NHWC has them, or nothing if one is out of range.
std::optional<AttributeMap> MoveAxes(const Rewriter& op, const std::string& name);
// Those that an operand of an elementwise op gains as it broadcasts to an image, or nothing if it does not.
std::optional<std::vector<int64_t>> FindNewAxes(const Rewriter& op, Value operand);

Value AsNchw(Rewriter& op, Value nhwc);

// The NHWC forms of a graph's NCHW images.
class NhwcImages {
 public:
  // Whether it is computed as NHWC.
  bool IsNative(Value value) const { return native_.contains(value->id); }
  bool IsPlainImage(Value value) const {
    return IsNative(value) || (value.rank() == 4 && value.type().lod.empty());
  }

  Value AsNhwc(Rewriter& op, Value image);
  // The same for an operand that broadcasts to an image.
  Value OperandAsNhwc(Rewriter& op, Value operand, const std::vector<int64_t>& new_axes);
  void NoteNative(Value image, Value nhwc);

  // Each native image that something still reads then comes from a transpose.
  void Restore(Graph& graph) const;

 private:
  std::unordered_map<size_t, Value> native_;
  std::vector<Value> images_;  // Its keys, in running order.
  // One in a body may not have run, so each region has its own.
  std::map<std::pair<const Region*, size_t>, Value> transposed_;
};

}  // namespace scull::internal
