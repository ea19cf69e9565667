#pragma once

#include "scull/op_schema.h"

namespace scull::operators {

// Results of the forward op that only Paddle's grad op reads. scull's computes what it needs again.
inline void DeclareUnread(OpSchema& grad, std::initializer_list<const char*> slots) {
  for (const char* slot : slots) grad.Input(slot, kOptional | kNoGradient | kNoNeedBuffer);
}

}  // namespace scull::operators
