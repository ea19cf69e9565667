#include "kernels/strided_view.h"

namespace scull {

StridedView StridedView::Permuted(const Shape& order) const {
  StridedView view = *this;
  for (int axis = 0; axis < rank_; ++axis)
    view.axes_[axis] = axes_[order[axis] + (order[axis] < 0 ? rank_ : 0)];
  return view;
}

StridedView StridedView::Packed() const {
  StridedView view = *this;
  view.offset_ = 0;
  int64_t stride = 1;
  for (int axis = rank_ - 1; axis >= 0; stride *= axes_[axis--].size) view.axes_[axis].stride = stride;
  return view;
}

}  // namespace scull
