#pragma once

#include <filesystem>

namespace scull {

// Adds the ops and kernels that a shared library registers, for as long as the process lives. Loading it
// again does nothing. If it was built for another version of scull, or takes a name that is taken, this
// throws Error and adds none of them.
void LoadPlugin(const std::filesystem::path& library);

}  // namespace scull
