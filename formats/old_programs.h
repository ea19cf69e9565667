#pragma once

#include "scull/program.h"

namespace scull::internal {

// Early in Paddle 1.x, sequence_pad's Length was [N, 1], which only its declared rank tells. This spells that
// as today's op and an unsqueeze2, so that the result means the same when it is saved and loaded again.
void RespellPaddedLengths(Block& block);

}  // namespace scull::internal
