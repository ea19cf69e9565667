#include "framework/buffer.h"

#include <sys/mman.h>

#include <cstdint>

#include "scull/error.h"

namespace scull::internal {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20;

}  // namespace

void Buffer::Grow(size_t bytes) {
  data_.reset();
  capacity_ = 0;
  // Huge pages spare large tensors most of their page faults and TLB misses.
  const bool huge = bytes >= kHugePage;
  const std::align_val_t alignment{huge ? kHugePage : kCacheLine};
  void* memory = bytes <= PTRDIFF_MAX ? ::operator new(bytes, alignment, std::nothrow) : nullptr;
  SCULL_CHECK(memory != nullptr, "out of memory: cannot allocate {} bytes", bytes);
  if (huge) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  data_ = {memory, Release{alignment}};
  capacity_ = bytes;
}

}  // namespace scull::internal
