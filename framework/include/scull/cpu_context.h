#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace scull {

class CpuContext;

namespace internal {
class Buffer;
class ParallelParts;
}  // namespace internal

// One thread's share of a parallel loop: the items [begin, end).
struct Part {
  int64_t begin;
  int64_t end;
  int index;
  CpuContext& cpu;  // The part's own scratch memory, and whatever threads the loop left idle.
};

// What a CPU kernel computes with: threads, and scratch memory that is kept from run to run.
class CpuContext {
 public:
  explicit CpuContext(int threads);
  CpuContext(CpuContext&&) noexcept;
  CpuContext& operator=(CpuContext&&) noexcept;
  ~CpuContext();

  // Gives back, when it ends, the scratch memory taken during its life. Every kernel and part runs in one.
  class ScratchScope {
   public:
    explicit ScratchScope(CpuContext& cpu) : cpu_(cpu), taken_(cpu.scratch_taken_) {}
    ScratchScope(const ScratchScope&) = delete;
    ScratchScope& operator=(const ScratchScope&) = delete;
    ~ScratchScope() { cpu_.scratch_taken_ = taken_; }

   private:
    CpuContext& cpu_;
    size_t taken_;
  };

  // Uninitialized, aligned to 64 bytes, and valid until the innermost ScratchScope ends.
  template <typename T>
  T* Scratch(int64_t count) {
    return static_cast<T*>(TakeScratch(count, sizeof(T)));
  }

  int threads() const { return threads_; }

  // How many parts ParallelFor makes: at most one for each thread, and none smaller than `grain`.
  int CountParts(int64_t count, int64_t grain) const {
    if (threads_ == 1 || count < 2 * grain) return 1;
    return static_cast<int>(std::clamp<int64_t>(count / std::max<int64_t>(grain, 1), 1, threads_));
  }

  // Calls body(Part) on equal shares of [0, count). The shares depend only on the arguments and the thread
  // count, so results repeat bit for bit. If parts throw, the first part's exception is thrown here.
  template <typename Body>
  void ParallelFor(int64_t count, int64_t grain, const Body& body) {
    if (count <= 0) return;
    const int parts = CountParts(count, grain);
    if (parts == 1) {
      const ScratchScope scope(*this);
      body(Part{0, count, 0, *this});
    } else {
      RunParts(count, parts, &body,
               [](const void* erased, const Part& part) { (*static_cast<const Body*>(erased))(part); });
    }
  }

 private:
  void* TakeScratch(int64_t count, size_t element_size);
  void RunParts(int64_t count, int parts, const void* body, void (*call)(const void*, const Part&));

  int threads_;
  size_t scratch_taken_ = 0;
  std::vector<internal::Buffer> scratch_;
  std::unique_ptr<internal::ParallelParts> parts_;  // Started by the first loop that is worth sharing.
};

}  // namespace scull
