#pragma once

#include <algorithm>

#include "scull/tensor.h"

namespace scull::internal {

// Unlike Tensor::To, the result never shares its elements with `tensor`.
inline Tensor CopyTo(Device device, const Tensor& tensor) {
  if (tensor.device() != device) return tensor.To(device);
  if (device != Device::kCpu) return tensor.To(Device::kCpu).To(device);
  Tensor copy = Tensor::Uninitialized(tensor.type());
  std::copy_n(tensor.bytes(), tensor.byte_size(), copy.bytes());
  return copy;
}

}  // namespace scull::internal
