#pragma once

#include <functional>

#include "scull/builder.h"
#include "scull/program.h"

namespace scull::internal {

// The variables around an op that is being read from a file.
struct Surroundings {
  std::function<TensorType(const std::string& name)> type_of;
  std::function<std::string(const TensorType& type)> declare;  // A new one.
};

// The ops that `define` puts in the place of `op`, as Paddle 2.6 would write them.
std::vector<Op> ExpandOp(const Op& op, const std::function<void(Builder&)>& define,
                         const Surroundings& variables);

}  // namespace scull::internal
