#pragma once

#include <string>
#include <vector>

#include "framework/op_info.h"
#include "scull/device.h"

namespace scull::internal {

// What an op can do, by its own kernels and grad maker or by those of the ops that define it.
struct Support {
  std::vector<Device> devices;
  std::vector<std::string> dtypes;  // On the CPU, by name: {"any"} if it takes all.
  bool has_gradient = false;
};

// A lowering is tried on inputs of unknown types, with default attributes. One that takes other ops for other
// attributes may do more or less than this says.
Support FindSupport(const OpInfo& op);

}  // namespace scull::internal
