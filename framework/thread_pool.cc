#include "framework/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace scull::internal {

// Waking a thread takes longer than many ops do, so a helper stays for the next loop a while.
constexpr std::chrono::microseconds kLinger{300};

ThreadPool::ThreadPool(int threads) : threads_(threads), helpers_(threads - 1, [this] { Help(); }) {}

void ThreadPool::Run(std::shared_ptr<ThreadPool>& pool, int threads, const Loop& loop) {
  if (pool && pool->TryToRun(loop)) return;
  thread_local std::weak_ptr<ThreadPool> latest;
  pool = latest.lock();
  if (pool && pool->threads_ >= threads && pool->helpers_.are_of_this_process() && pool->TryToRun(loop))
    return;
  latest = pool = std::make_shared<ThreadPool>(threads);
  pool->TryToRun(loop);
}

bool ThreadPool::TryToRun(const Loop& loop) {
  if (busy_.exchange(true)) return false;
  loop_ = loop;
  unfinished_ = loop.parts;
  unclaimed_ = loop.parts - 1;
  while (awake_ < std::min(loop.parts - 1, helpers_.count())) {
    ++awake_;
    helpers_.WakeOne();
  }
  RunPart(0);
  // A helper that is slow to wake is not waited for: the caller takes its part.
  while (unfinished_ > 0) {
    if (!ClaimPart()) std::this_thread::yield();
  }
  busy_ = false;
  return true;
}

void ThreadPool::Help() {
  using Clock = std::chrono::steady_clock;
  for (auto last_work = Clock::now(); !dismissed_ && Clock::now() - last_work < kLinger;) {
    if (ClaimPart()) {
      last_work = Clock::now();
    } else {
      std::this_thread::yield();
    }
  }
  --awake_;
}

bool ThreadPool::ClaimPart() {
  for (int part = unclaimed_; part > 0;) {
    if (unclaimed_.compare_exchange_weak(part, part - 1)) {
      RunPart(part);
      return true;
    }
  }
  return false;
}

void ThreadPool::RunPart(int part) {
  loop_.run_part(loop_.state, part);
  --unfinished_;
}

}  // namespace scull::internal
