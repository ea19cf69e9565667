#include "scull/processors.h"

#include <sched.h>

#include <algorithm>
#include <thread>

#include "framework/cpu_quota.h"
#include "scull/error.h"

namespace scull {

int CountUsableProcessors(int sharers) {
  SCULL_CHECK(sharers >= 1, "{} processes cannot share a host", sharers);
  const int of_host = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  cpu_set_t allowed;
  const int own = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : of_host;
  return std::clamp(std::min(of_host, internal::ReadCpuQuota().value_or(of_host)) / sharers, 1, own);
}

}  // namespace scull
