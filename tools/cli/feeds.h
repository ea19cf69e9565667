#pragma once

#include "tools/cli/loaded_model.h"

namespace scull::cli {

// Reads what --feed names, and returns the feeds in the plan's order and dtypes.
std::vector<Tensor> ReadFeeds(const LoadedModel& model);

}  // namespace scull::cli
