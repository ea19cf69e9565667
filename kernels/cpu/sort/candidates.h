#pragma once

#include <cmath>
#include <utility>

#include "kernels/sort_key.h"

namespace scull::cpu {

// A sort key and a position, so that ties keep their order.
using Candidate = std::pair<int64_t, int64_t>;

// An ascending sort key under which no two NaNs tie: theirs is the highest, so it can take in their
// positions.
template <typename T>
int64_t ToDistinctKey(T value, int64_t position) {
  return ToSortKey(value, /*descending=*/false) + (std::isnan(value) ? position : 0);
}

}  // namespace scull::cpu
