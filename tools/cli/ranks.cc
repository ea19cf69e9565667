#include "tools/cli/ranks.h"

#include "distributed/ranks.h"
#include "scull/processors.h"
#include "tools/cli/flags.h"

namespace scull::cli {
namespace {

ExitStatus RunOn(internal::Ranks& ranks, const std::function<void()>& work) {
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

}  // namespace

ExitStatus RunOnAllRanks(const std::function<void()>& work) { return RunOn(internal::Ranks::Joined(), work); }

ExitStatus RunOnAllRanksOrFirst(const std::function<void()>& work) {
  if (!internal::Ranks::Launched().are_cut_off()) return RunOn(internal::Ranks::Launched(), work);
  if (internal::LaunchedRank() == 0) work();
  return kDone;
}

bool IsFirstRank() { return internal::Ranks::Launched().rank() == 0; }

int ChosenThreadsOfRank() {
  if (IsGiven("threads")) return ChosenThreads();
  return CountUsableProcessors(static_cast<int>(internal::Ranks::Launched().neighbours().size()));
}

}  // namespace scull::cli
