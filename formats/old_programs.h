#pragma once

#include "scull/program.h"

namespace scull::internal {

// Spells what older programs meant in today's ops, so that it means the same when it is saved and loaded
// again.
void RespellOldOps(Block& block);

}  // namespace scull::internal
