#include "tools/cli/ranks.h"

#include <sched.h>

#include <algorithm>

#include "distributed/ranks.h"
#include "tools/cli/flags.h"

namespace scull::cli {

ExitStatus RunOnAllRanks(const std::function<void()>& work) {
  internal::Ranks& ranks = internal::Ranks::Launched();
  const auto reports_here = [&] { return IsFirstRank() || !ranks.have_failed_together(); };
  try {
    ranks.Together("the command's end", work);
    return kDone;
  } catch (const UsageError&) {
    if (reports_here()) throw;
    return kWrongUsage;
  } catch (const std::exception&) {
    if (reports_here()) throw;
    return kBadInput;
  }
}

bool IsFirstRank() { return internal::Ranks::Launched().rank() == 0; }

int ChosenThreadsOfRank() {
  const internal::Ranks& ranks = internal::Ranks::Launched();
  if (ranks.size() == 1 || IsGiven("threads")) return ChosenThreads();
  const int share = std::max(ChosenThreads() / static_cast<int>(ranks.neighbours().size()), 1);
  cpu_set_t bound_to;
  return sched_getaffinity(0, sizeof bound_to, &bound_to) == 0 ? std::min(share, CPU_COUNT(&bound_to))
                                                               : share;
}

}  // namespace scull::cli
