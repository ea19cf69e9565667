#pragma once

#include <atomic>
#include <memory>

#include "framework/helper_threads.h"

namespace scull::internal {

// Shares the parts of one loop at a time between a calling thread and its helpers. Sessions that run in turn
// use the same pool, so that one's helpers do not compete with the next one's.
class ThreadPool {
 public:
  struct Loop {
    int parts;
    void* state;
    void (*run_part)(void* state, int part) noexcept;
  };

  // Runs the loop on `pool` if that is idle. Otherwise `pool` becomes the one that this thread started last,
  // or else a new one, whose helpers may run wherever this thread may.
  static void Run(std::shared_ptr<ThreadPool>& pool, int threads, const Loop& loop);

  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() { dismissed_ = true; }

 private:
  bool TryToRun(const Loop& loop);
  void Help();
  bool ClaimPart();
  void RunPart(int part);

  const int threads_;
  Loop loop_{};
  std::atomic<bool> busy_ = false;
  std::atomic<int> unclaimed_ = 0;
  std::atomic<int> unfinished_ = 0;
  std::atomic<int> awake_ = 0;
  std::atomic<bool> dismissed_ = false;
  // Last, so that its threads are joined while the rest still exists.
  HelperThreads helpers_;
};

}  // namespace scull::internal
