#include "framework/cpu_quota.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <map>

namespace scull::testing {
namespace {

using Files = std::map<std::string, std::string>;

std::optional<int> QuotaOf(const std::string& groups, const std::string& mounts, Files files) {
  const std::filesystem::path root = ::testing::TempDir() + "scull-cgroups-" + std::to_string(getpid());
  files["proc/self/cgroup"] = groups;
  files["proc/self/mountinfo"] = "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n" + mounts;
  for (const auto& [name, content] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << content;
  }
  const std::optional<int> quota = internal::ReadCpuQuota(root);
  std::filesystem::remove_all(root);
  return quota;
}

constexpr const char* kUnified = "30 22 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

TEST(CpuQuota, IsRoundedUp) {
  EXPECT_EQ(QuotaOf("0::/\n", kUnified, {{"cg/cpu.max", "250000 100000\n"}}), 3);
  EXPECT_EQ(QuotaOf("0::/\n", kUnified, {{"cg/cpu.max", "1000 100000\n"}}), 1);
}

TEST(CpuQuota, IsTheLeastOfAGroupAndThoseAboveIt) {
  EXPECT_EQ(QuotaOf("0::/pods/a:b/job\n", kUnified,
                    {{"cg/pods/cpu.max", "800000 100000\n"},
                     {"cg/pods/a:b/cpu.max", "100000 50000\n"},
                     {"cg/pods/a:b/job/cpu.max", "max 100000\n"},
                     {"cg/pods/other/cpu.max", "100000 100000\n"}}),
            2);
}

// A container's own group is the top of its mount.
TEST(CpuQuota, IsFoundInVersion1) {
  const std::string groups = "5:cpuset:/\n4:cpu,cpuacct:/docker/a b\n0::/\n";
  const std::string mounts =
      "31 22 0:27 / /set rw - cgroup cgroup rw,cpuset\n"
      "32 22 0:28 /docker/a\\040b /cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n";
  Files files{{"cpu,cpuacct/cpu.cfs_quota_us", "400000\n"}, {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"}};
  EXPECT_EQ(QuotaOf(groups, mounts + kUnified, files), 4);
  files["cpu,cpuacct/cpu.cfs_quota_us"] = "-1\n";
  EXPECT_EQ(QuotaOf(groups, mounts + kUnified, files), std::nullopt);
}

TEST(CpuQuota, MayBeAbsent) {
  EXPECT_EQ(QuotaOf("0::/\n", kUnified, {{"cg/cpu.max", "max 100000\n"}}), std::nullopt);
  EXPECT_EQ(QuotaOf("0::/../outside\n", kUnified, {{"cg/cpu.max", "100000 100000\n"}}), std::nullopt);
  EXPECT_EQ(QuotaOf("", "", {}), std::nullopt);
}

}  // namespace
}  // namespace scull::testing
