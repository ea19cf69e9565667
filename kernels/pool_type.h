#pragma once

#include <cmath>

#include "scull/op_context.h"

namespace scull {

enum class PoolType : uint8_t { kAverage, kSum, kSqrt, kMax, kFirst, kLast };

inline constexpr char kMaxIndexOutsideSequence[] =
    "MaxIndex holds row {} for sequence {}, which has the rows [{}, {})";

// The shape rule has refused any other name.
inline PoolType ReadPoolType(const OpContext& ctx) {
  const std::string_view name = ctx.String("pooltype");
  if (name == "MAX") return PoolType::kMax;
  if (name == "SUM") return PoolType::kSum;
  if (name == "SQRT") return PoolType::kSqrt;
  if (name == "FIRST") return PoolType::kFirst;
  return name == "LAST" ? PoolType::kLast : PoolType::kAverage;
}

// Every pool but MAX is a sum of some of a sequence's rows [begin, end), over a divisor.
struct PooledRows {
  constexpr PooledRows(PoolType type, int64_t sequence_begin, int64_t sequence_end)
      : begin(type == PoolType::kLast ? sequence_end - 1 : sequence_begin),
        end(type == PoolType::kFirst ? sequence_begin + 1 : sequence_end),
        type_(type) {}

  template <typename T>
  constexpr T Divide(T sum) const {
    const auto count = static_cast<double>(end - begin);
    if (type_ == PoolType::kSqrt) return sum / static_cast<T>(std::sqrt(count));
    return type_ == PoolType::kAverage ? sum / static_cast<T>(count) : sum;
  }

  int64_t begin;
  int64_t end;

 private:
  PoolType type_;
};

}  // namespace scull
