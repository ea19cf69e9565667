#include "tools/cli/limits.h"

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <system_error>

#include "formats/temporary_file.h"
#include "tools/cli/drawing.h"
#include "tools/cli/flags.h"
#include "tools/cli/output.h"

namespace scull::cli {
namespace {

// Unlike a session's deadline, this also ends a load, or one long op.
void Watch(const std::stop_token& command_ended) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  const std::chrono::duration<double> limit(FLAGS_timeout);
  if (std::condition_variable_any().wait_for(lock, command_ended, limit,
                                             [&] { return command_ended.stop_requested(); }))
    return;
  internal::AbandonTemporaryFiles();
  Complain(Format("gave up after the {} seconds of --timeout", FLAGS_timeout));
  AbandonDrawing();
  std::_Exit(kBadInput);
}

std::shared_ptr<internal::MemoryBudget> ChosenBudget() {
  if (!IsGiven("max-memory")) return nullptr;
  return std::make_shared<internal::MemoryBudget>(static_cast<size_t>(FLAGS_max_memory * 1e6));
}

}  // namespace

ChosenLimits::ChosenLimits() : budget_(ChosenBudget()), scope_(budget_.get()) {
  try {
    if (IsGiven("timeout")) watchdog_ = std::jthread(Watch);
  } catch (const std::system_error&) {
    Fail("--timeout needs a thread, but a limit on this process's threads or memory lets none start");
  }
}

}  // namespace scull::cli
