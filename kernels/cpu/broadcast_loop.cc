#include "kernels/cpu/broadcast_loop.h"

namespace scull::cpu {

BroadcastLoop::BroadcastLoop(const Shape& result, const Shape& first, const Shape& second) {
  std::array<int64_t, 2> next_strides{1, 1};
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    if (result[axis] == 1) continue;
    const Axis next{result[axis],
                    {first[axis] == 1 ? 0 : next_strides[0], second[axis] == 1 ? 0 : next_strides[1]}};
    next_strides = {next_strides[0] * first[axis], next_strides[1] * second[axis]};
    const auto continues = [&](const Axis& inner) {
      return (inner.strides[0] == 0) == (next.strides[0] == 0) &&
             (inner.strides[1] == 0) == (next.strides[1] == 0);
    };
    if (rank_ > 0 && continues(axes_[rank_ - 1])) {
      axes_[rank_ - 1].size *= next.size;
    } else {
      axes_[rank_++] = next;
    }
  }
  while (rank_ < 2) axes_[rank_++] = {1, {1, 1}};
}

BroadcastLoop::Position BroadcastLoop::Locate(int64_t element) const {
  Position position{};
  for (int axis = 0; element > 0; ++axis) {
    position[axis] = element % axes_[axis].size;
    element /= axes_[axis].size;
  }
  return position;
}

BroadcastBlock BroadcastLoop::TakeBlock(Position& position, int64_t at, int64_t end) const {
  BroadcastBlock block{at, 1, std::min(axes_[0].size - position[0], end - at)};
  for (size_t side = 0; side < block.operands.size(); ++side) {
    block.operands[side] = {0, axes_[1].strides[side], axes_[0].strides[side] == 0};
    for (int axis = 0; axis < rank_; ++axis)
      block.operands[side].offset += position[axis] * axes_[axis].strides[side];
  }
  if (block.columns == axes_[0].size) {
    block.rows = axes_[1].size - position[1];
    if (block.rows * block.columns > end - at) block.rows = (end - at) / block.columns;
  }
  position[0] = 0;
  position[1] += block.rows;
  for (int axis = 1; axis + 1 < rank_ && position[axis] == axes_[axis].size; ++axis) {
    position[axis] = 0;
    ++position[axis + 1];
  }
  return block;
}

int64_t SourceOf(int64_t element, const Shape& result, const Shape& operand) {
  int64_t source = 0;
  int64_t stride = 1;
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    if (operand[axis] != 1) source += element % result[axis] * stride;
    element /= result[axis];
    stride *= operand[axis];
  }
  return source;
}

}  // namespace scull::cpu
