#pragma once

#include "scull/tensor.h"

namespace scull::cpu {

// The elements of an optional input or output.
template <typename T>
const T* DataOrNull(const Tensor* tensor) {
  return tensor != nullptr ? tensor->data<T>() : nullptr;
}

template <typename T>
T* DataOrNull(Tensor* tensor) {
  return tensor != nullptr ? tensor->data<T>() : nullptr;
}

}  // namespace scull::cpu
