#pragma once

#include <cstdint>
#include <vector>

#include "tools/cli/loaded_model.h"

namespace scull::cli {

// Runs the model, and returns the most bytes that the feeds and the values still needed take at one time.
int64_t MeasureLiveBytes(LoadedModel& model, const std::vector<Tensor>& feeds);

}  // namespace scull::cli
