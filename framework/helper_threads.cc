#include "framework/helper_threads.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "scull/processors.h"

namespace scull::internal {

HelperThreads::HelperThreads(int wanted, std::function<void()> task) : task_(std::move(task)) {
  threads_.reserve(wanted);
  sem_init(&calls_, 0, 0);
  if (Start(wanted)) return;
  // The process is at a limit. To stay there would leave nothing for the work itself, or for the host.
  const int started = count();
  Dismiss();
  Start(std::min(started / 2, CountUsableProcessors() - 1));
}

HelperThreads::~HelperThreads() {
  if (are_of_this_process()) Dismiss();
  sem_destroy(&calls_);
}

// Unlike std::thread, this allocates nothing on the new thread, for which glibc would reserve 64 MB.
void* HelperThreads::Serve(void* self) {
  auto& helpers = *static_cast<HelperThreads*>(self);
  while (true) {
    while (sem_wait(&helpers.calls_) != 0 && errno == EINTR) {
    }
    if (helpers.dismissed_) return nullptr;
    helpers.task_();
  }
}

bool HelperThreads::Start(int wanted) {
  // The stacks must not take the last of the address space: glibc ends the process if it finds none for a
  // thread's variables in a library that was loaded with dlopen.
  constexpr size_t kRoomToLeave = size_t{32} << 20;
  void* room = mmap(nullptr, kRoomToLeave, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED) return false;
  for (pthread_t thread{}; count() < wanted && pthread_create(&thread, nullptr, Serve, this) == 0;)
    threads_.push_back(thread);
  munmap(room, kRoomToLeave);
  return count() == wanted;
}

void HelperThreads::Dismiss() {
  dismissed_ = true;
  for (int i = 0; i < count(); ++i) WakeOne();
  for (const pthread_t thread : threads_) pthread_join(thread, nullptr);
  threads_.clear();
  dismissed_ = false;
}

}  // namespace scull::internal
