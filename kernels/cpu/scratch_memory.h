#pragma once

#include <memory_resource>

#include "scull/cpu_context.h"

namespace scull::cpu {

// Lets std::pmr containers live in scratch memory, so that a repeated run allocates nothing. Their elements
// are gone when the ScratchScope in which they last grew ends.
class ScratchMemory final : public std::pmr::memory_resource {
 public:
  explicit ScratchMemory(CpuContext& cpu) : cpu_(cpu) {}

 private:
  void* do_allocate(size_t bytes, size_t /*alignment*/) override {
    return cpu_.Scratch<std::byte>(static_cast<int64_t>(bytes));
  }
  void do_deallocate(void* /*memory*/, size_t /*bytes*/, size_t /*alignment*/) override {}
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  CpuContext& cpu_;
};

}  // namespace scull::cpu
