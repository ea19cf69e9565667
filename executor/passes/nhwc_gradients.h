#pragma once

#include "executor/passes/nhwc_images.h"

namespace scull::internal {

// The op whose gradient this is, or null.
const OpInfo* FindForward(const Node& node);

// Repeats a grad op on NHWC images, if it reads native ones and its forward op allows that.
void ConvertGradient(NhwcImages& images, Rewriter& op, const OpInfo& forward);

}  // namespace scull::internal
