#pragma once

#include "framework/op_info.h"

namespace scull::internal {

// The schema that OpSchema::GradOp describes.
OpInfo DeriveGradOp(const OpInfo& forward);

}  // namespace scull::internal
