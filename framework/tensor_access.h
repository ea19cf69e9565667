#pragma once

#include "scull/tensor.h"

namespace scull::internal {

// Lets the runtime set a tensor's type and its memory separately, as shape rules and memory plans do.
struct TensorAccess {
  // The type may be partly unknown.
  static void SetType(Tensor& tensor, TensorType type);
  static void SetMemory(Tensor& tensor, const void* memory) {
    tensor.elements_ = static_cast<std::byte*>(const_cast<void*>(memory));
  }
  static void SetDevice(Tensor& tensor, Device device) { tensor.device_ = device; }
  static void SetOwner(Tensor& tensor, std::shared_ptr<void> owner) { tensor.owner_ = std::move(owner); }

  static const std::shared_ptr<void>& OwnerOf(const Tensor& tensor) { return tensor.owner_; }

  static Tensor WithoutMemory(TensorType type) {
    Tensor tensor;
    SetType(tensor, std::move(type));
    return tensor;
  }
};

}  // namespace scull::internal
