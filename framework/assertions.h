#pragma once

#include "framework/blocks.h"

namespace scull::internal {

// Whether it is an assert op, or runs a block with one. Such an op is needed though nothing reads it.
bool Asserts(const Op& op, const Program& program, const BlockAccess& access);

}  // namespace scull::internal
