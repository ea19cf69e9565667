#pragma once

#include "scull/op_context.h"

// What the attributes of pad, pad2d and pad3d mean, for the shape rules and the kernels.
namespace scull {

enum class PadMode : uint8_t { kConstant, kReflect, kReplicate, kCircular };

// How many elements each axis gains at either end. A negative number crops.
struct Padding {
  Shape before;
  Shape after;
  PadMode mode = PadMode::kConstant;
  // The axes [first_axis, last_axis) are those that the op can pad.
  int first_axis = 0;
  int last_axis = before.rank();
};

// The place in an axis that one beyond it repeats, in any mode but the constant one.
constexpr int64_t FoldIntoAxis(int64_t index, int64_t size, PadMode mode) {
  if (index >= 0 && index < size) return index;
  if (mode == PadMode::kReflect) return index < 0 ? -index : 2 * (size - 1) - index;
  if (mode == PadMode::kReplicate) return index < 0 ? 0 : size - 1;
  return (index % size + size) % size;
}

inline Padding ReadPadding(const OpContext& ctx, int rank) {
  const std::span<const int64_t> amounts = ctx.Ints("paddings");
  SCULL_CHECK(std::ssize(amounts) == 2 * rank, "paddings must have 2 entries for each of {} axes, but has {}",
              rank, amounts.size());
  Padding padding{Shape::Filled(rank, 0), Shape::Filled(rank, 0)};
  for (int axis = 0; axis < rank; ++axis) {
    padding.before[axis] = amounts[2 * axis];
    padding.after[axis] = amounts[2 * axis + 1];
    SCULL_CHECK(padding.before[axis] >= 0 && padding.after[axis] >= 0,
                "paddings must not be negative, but those of axis {} are {} and {}", axis,
                padding.before[axis], padding.after[axis]);
  }
  return padding;
}

// pad2d's at rank 4, and pad3d's at rank 5. No amounts yet.
inline Padding ReadImagePaddingMode(const OpContext& ctx, int rank) {
  const std::string& layout = ctx.String("data_format");
  const char* channels_first = rank == 4 ? "NCHW" : "NCDHW";
  const char* channels_last = rank == 4 ? "NHWC" : "NDHWC";
  SCULL_CHECK(layout == channels_first || layout == channels_last,
              "data_format must be {} or {}, but is '{}'", channels_first, channels_last, layout);
  const int first_axis = layout == channels_first ? 2 : 1;

  const std::array<std::string_view, 4> names{"constant", "reflect", rank == 4 ? "edge" : "replicate",
                                              "circular"};
  const auto mode = std::ranges::find(names, ctx.String("mode")) - names.begin();
  SCULL_CHECK(mode < std::ssize(names), "mode must be constant, reflect, {} or circular, but is '{}'",
              names[2], ctx.String("mode"));
  return {Shape::Filled(rank, 0), Shape::Filled(rank, 0), static_cast<PadMode>(mode), first_axis,
          first_axis + rank - 2};
}

inline Padding ReadImagePadding(const OpContext& ctx, int rank) {
  Padding padding = ReadImagePaddingMode(ctx, rank);
  const std::span<const int64_t> amounts = ctx.Ints("paddings");
  SCULL_CHECK(std::ssize(amounts) == 2 * (rank - 2), "paddings must have {} entries, but has {}",
              2 * (rank - 2), amounts.size());
  for (int pair = 0; pair < rank - 2; ++pair) {
    // pad2d lists the axes from the outermost on, and pad3d from the innermost.
    const int axis = rank == 4 ? padding.first_axis + pair : padding.last_axis - 1 - pair;
    padding.before[axis] = amounts[2 * pair];
    padding.after[axis] = amounts[2 * pair + 1];
  }
  return padding;
}

}  // namespace scull
