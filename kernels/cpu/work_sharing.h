#pragma once

#include <atomic>
#include <memory>

#include "scull/cpu_context.h"

namespace scull::cpu {

// Items that are dealt to threads in equal runs. A thread that has done its own takes others' from their
// ends, so a core that something else slows down holds up nobody. For work whose result does not depend on
// who does it.
class SharedItems {
 public:
  SharedItems(CpuContext& cpu, int64_t count, int parts)
      : count_(count), parts_(parts), taken_(cpu.Scratch<std::atomic<bool>>(count)) {
    std::uninitialized_value_construct_n(taken_, count);
  }

  // Calls work(item) until all are taken.
  template <typename Work>
  void WorkAs(int part, const Work& work) const {
    for (int64_t item = Start(part); item < Start(part + 1) && Take(item); ++item) work(item);
    for (int step = 1; step < parts_; ++step) {
      const int other = (part + step) % parts_;
      // Its first stays with the owner, who stops at the first item that is gone.
      for (int64_t item = Start(other + 1) - 1; item > Start(other) && Take(item); --item) work(item);
    }
  }

 private:
  int64_t Start(int part) const { return count_ * part / parts_; }
  bool Take(int64_t item) const { return !taken_[item].exchange(true, std::memory_order_relaxed); }

  int64_t count_;
  int parts_;
  std::atomic<bool>* taken_;
};

}  // namespace scull::cpu
