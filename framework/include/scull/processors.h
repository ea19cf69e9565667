#pragma once

namespace scull {

// How many threads this process can keep busy: one for each processor that it may use, within its share of
// its container's quota. `sharers` counts the processes that divide the host, this one included.
int CountUsableProcessors(int sharers = 1);

}  // namespace scull
