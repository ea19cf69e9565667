#include "framework/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "scull/error.h"

namespace scull::internal {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20;

}  // namespace

void Buffer::Release::operator()(void* memory) const { std::free(memory); }

void Buffer::Grow(size_t bytes) {
  data_.reset();
  capacity_ = 0;
  // Huge pages spare large tensors most of their page faults and TLB misses.
  const bool huge = bytes >= kHugePage;
  void* memory = nullptr;
  SCULL_CHECK(posix_memalign(&memory, huge ? kHugePage : kCacheLine, std::max<size_t>(bytes, 1)) == 0,
              "out of memory: cannot allocate {} bytes", bytes);
  if (huge) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  data_.reset(memory);
  capacity_ = bytes;
}

}  // namespace scull::internal
