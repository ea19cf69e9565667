#include "scull/cpu_context.h"

#include <exception>
#include <utility>

#include "framework/buffer.h"
#include "framework/memory_budget.h"
#include "framework/thread_pool.h"
#include "scull/error.h"

namespace scull {
namespace internal {

// What each part of a parallel loop has for itself. With fewer helpers than parts, or none, the parts and so
// the results are the same.
class ParallelParts {
 public:
  struct Loop {
    int64_t count;
    int parts;
    const void* body;
    void (*call)(const void*, const Part&);
    MemoryBudget* budget;
  };

  explicit ParallelParts(int threads) : failures_(threads) {
    for (int part = 0; part < threads; ++part) contexts_.emplace_back(1);
  }

  void Run(const Loop& loop) {
    loop_ = loop;
    const auto run_part = [](void* self, int part) noexcept {
      static_cast<ParallelParts*>(self)->RunPart(part);
    };
    ThreadPool::Run(pool_, static_cast<int>(contexts_.size()), {loop.parts, this, run_part});
    RethrowFirstFailure();
  }

 private:
  void RunPart(int index) {
    const auto boundary = [this](int64_t part) {
      return loop_.count / loop_.parts * part + std::min(part, loop_.count % loop_.parts);
    };
    try {
      const MemoryBudget::Scope budget(loop_.budget);
      const CpuContext::ScratchScope scope(contexts_[index]);
      loop_.call(loop_.body, Part{boundary(index), boundary(index + 1), index, contexts_[index]});
    } catch (...) {
      failures_[index] = std::current_exception();
    }
  }

  void RethrowFirstFailure() {
    std::exception_ptr first;
    for (int part = loop_.parts - 1; part >= 0; --part) {
      if (failures_[part]) first = std::exchange(failures_[part], nullptr);
    }
    if (first) std::rethrow_exception(first);
  }

  Loop loop_{};
  std::vector<CpuContext> contexts_;
  std::vector<std::exception_ptr> failures_;
  std::shared_ptr<ThreadPool> pool_;
};

}  // namespace internal

constexpr int kMaxThreads = 1024;

CpuContext::CpuContext(int threads) : threads_(threads) {
  SCULL_CHECK(threads >= 1 && threads <= kMaxThreads, "the thread count is {}; it must be 1 to {}", threads,
              kMaxThreads);
}
CpuContext::CpuContext(CpuContext&&) noexcept = default;
CpuContext& CpuContext::operator=(CpuContext&&) noexcept = default;
CpuContext::~CpuContext() = default;

void* CpuContext::TakeScratch(int64_t count, size_t element_size) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, element_size, &bytes))
    throw OutOfMemory(Format("out of memory: cannot allocate {} elements of {} bytes", count, element_size));
  if (scratch_taken_ == scratch_.size()) scratch_.emplace_back();
  return scratch_[scratch_taken_++].Reserve(bytes);
}

void CpuContext::RunParts(int64_t count, int parts, const void* body,
                          void (*call)(const void*, const Part&)) {
  if (!parts_) parts_ = std::make_unique<internal::ParallelParts>(threads_);
  parts_->Run({count, parts, body, call, internal::MemoryBudget::OfThisThread()});
}

}  // namespace scull
