#pragma once

#include "tools/cli/loaded_model.h"

namespace scull::cli {

// Runs the model, and saves its feeds and all that it computes as an .npz file. If the run fails, the file
// holds what there was until then.
void RunAndDump(LoadedModel& model, const std::vector<Tensor>& feeds, std::vector<Tensor>& fetches,
                const std::string& path);

}  // namespace scull::cli
