#include "framework/cpu_quota.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <sstream>
#include <string>

namespace scull::internal {
namespace {

namespace fs = std::filesystem;

constexpr double kNoLimit = std::numeric_limits<double>::infinity();

enum class Version : uint8_t { k1, k2 };

bool ListsCpu(const std::string& controllers) {
  return ("," + controllers + ",").find(",cpu,") != std::string::npos;
}

// The lines read ID:CONTROLLERS:PATH, with no controllers in version 2.
fs::path FindOwnGroup(const fs::path& root, Version version) {
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path);) {
    if (version == Version::k1 ? ListsCpu(controllers) : controllers.empty()) return path;
  }
  return {};
}

// mountinfo writes a space or a backslash, as systemd's names have, in octal.
fs::path Unescape(std::string path) {
  for (size_t at = path.find('\\'); at != std::string::npos; at = path.find('\\', at + 1))
    path.replace(at, 4, 1, static_cast<char>(std::strtol(path.substr(at + 1, 3).c_str(), nullptr, 8)));
  return path;
}

// No limit is written as -1 in version 1, and as "max" in version 2.
double ReadLimit(const fs::path& group, Version version) {
  double quota = 0;
  double period = 0;
  if (version == Version::k1) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  } else {
    std::ifstream(group / "cpu.max") >> quota >> period;
  }
  return quota > 0 && period > 0 ? quota / period : kNoLimit;
}

// The least of all groups from the mount's top down to the process's own.
double ReadLimitOfMount(const fs::path& root, const std::string& line) {
  const size_t separator = line.find(" - ");
  if (separator == std::string::npos) return kNoLimit;
  std::string unused;
  std::string type;
  std::string options;
  std::istringstream(line.substr(separator)) >> unused >> type >> unused >> options;
  if (type != "cgroup2" && (type != "cgroup" || !ListsCpu(options))) return kNoLimit;
  const Version version = type == "cgroup" ? Version::k1 : Version::k2;
  std::string top;
  std::string mount_point;
  std::istringstream(line) >> unused >> unused >> unused >> top >> mount_point;

  const fs::path below = FindOwnGroup(root, version).lexically_relative(Unescape(top));
  if (below.empty() || *below.begin() == "..") return kNoLimit;
  fs::path group = root / Unescape(mount_point).relative_path();
  double least = ReadLimit(group, version);
  for (const fs::path& name : below) least = std::min(least, ReadLimit(group /= name, version));
  return least;
}

}  // namespace

std::optional<int> ReadCpuQuota(const fs::path& root) {
  double least = kNoLimit;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) least = std::min(least, ReadLimitOfMount(root, line));
  if (least >= std::numeric_limits<int>::max()) return std::nullopt;
  return static_cast<int>(std::ceil(least));
}

}  // namespace scull::internal
