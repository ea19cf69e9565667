#include "kernels/broadcast_index.h"

namespace scull {

BroadcastIndex::BroadcastIndex(const Shape& result, const Shape& operand) {
  int64_t stride = 1;
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    if (result[axis] == 1) continue;
    const bool repeats = operand[axis] == 1;
    if (rank_ > 0 && repeats == (strides_[rank_ - 1] == 0)) {
      sizes_[rank_ - 1] = Divisor(sizes_[rank_ - 1].value() * result[axis]);
    } else {
      sizes_[rank_] = Divisor(result[axis]);
      strides_[rank_++] = repeats ? 0 : stride;
    }
    stride *= operand[axis];
  }
  rank_ = std::max(rank_, 1);
}

}  // namespace scull
