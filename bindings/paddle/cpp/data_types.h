#pragma once

#include <algorithm>
#include <array>

#include "paddle_tensor.h"
#include "scull/dtype.h"
#include "scull/error.h"

namespace scull {

// In the order of paddle_infer::DataType.
inline constexpr std::array kPaddleDTypes{DType::kFloat32, DType::kInt64,   DType::kInt32,
                                          DType::kUInt8,   DType::kInt8,    DType::kFloat16,
                                          DType::kBool,    DType::kFloat64, DType::kBFloat16};

inline DType FromPaddle(paddle_infer::DataType type) { return kPaddleDTypes.at(type); }

// Paddle reports float32 for a tensor that has no type yet.
inline paddle_infer::DataType ToPaddle(DType dtype) {
  if (dtype == DType::kUnknown) return paddle_infer::FLOAT32;
  const auto* found = std::ranges::find(kPaddleDTypes, dtype);
  SCULL_CHECK(found != kPaddleDTypes.end(), "Paddle Inference's API has no name for {}", dtype);
  return static_cast<paddle_infer::DataType>(found - kPaddleDTypes.begin());
}

}  // namespace scull
