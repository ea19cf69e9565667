#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <functional>
#include <vector>

namespace scull::internal {

// Threads that sleep until they are woken for one and the same task. Eigen's pool cannot serve: it hangs or
// ends the process if only some of its threads start.
class HelperThreads {
 public:
  // Starts fewer than `wanted`, or none, if the system is short of threads or of address space.
  HelperThreads(int wanted, std::function<void()> task);
  HelperThreads(const HelperThreads&) = delete;
  HelperThreads& operator=(const HelperThreads&) = delete;
  ~HelperThreads();

  int count() const { return static_cast<int>(threads_.size()); }
  // A forked child has none of the threads.
  bool are_of_this_process() const { return getpid() == process_; }
  // Has one of them call the task once.
  void WakeOne() { sem_post(&calls_); }

 private:
  static void* Serve(void* self);
  // Returns whether all have started.
  bool Start(int wanted);
  void Dismiss();

  std::function<void()> task_;
  std::vector<pthread_t> threads_;
  sem_t calls_{};  // Unlike a mutex, a fork cannot leave it locked.
  std::atomic<bool> dismissed_ = false;
  const pid_t process_ = getpid();
};

}  // namespace scull::internal
