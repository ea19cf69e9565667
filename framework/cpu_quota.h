#pragma once

#include <filesystem>
#include <optional>

namespace scull::internal {

// The processors' worth of time that this process's cgroups allow, rounded up, if they set a limit. /proc and
// the mounts that it names are looked for under `root`.
std::optional<int> ReadCpuQuota(const std::filesystem::path& root = "/");

}  // namespace scull::internal
