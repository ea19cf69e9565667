#pragma once

#include "scull/tensor.h"

namespace scull::cpu {

// Reads a tensor of int32 or int64, so that a kernel need not be compiled for both.
class Integers {
 public:
  explicit Integers(const Tensor& tensor)
      : narrow_(tensor.dtype() == DType::kInt32 ? tensor.data<int32_t>() : nullptr),
        wide_(tensor.dtype() == DType::kInt32 ? nullptr : tensor.data<int64_t>()) {}

  int64_t operator[](int64_t index) const { return narrow_ != nullptr ? narrow_[index] : wide_[index]; }

 private:
  const int32_t* narrow_;
  const int64_t* wide_;
};

}  // namespace scull::cpu
