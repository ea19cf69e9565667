#include "framework/buffer.h"

#include <sys/mman.h>

#include <cstdint>

#include "framework/device_stream.h"

namespace scull::internal {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20;

void* AllocateOnHost(size_t bytes, std::align_val_t& alignment) {
  // Huge pages spare large tensors most of their page faults and TLB misses.
  const bool huge = bytes >= kHugePage;
  alignment = std::align_val_t{huge ? kHugePage : kCacheLine};
  void* memory = bytes <= PTRDIFF_MAX ? ::operator new(bytes, alignment, std::nothrow) : nullptr;
  SCULL_CHECK(memory != nullptr, "out of memory: cannot allocate {} bytes", bytes);
  if (huge) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  return memory;
}

}  // namespace

void Buffer::Release::operator()(void* memory) const {
  if (stream) return stream->Release(memory);
  ::operator delete(memory, alignment);
}

void Buffer::Grow(size_t bytes) {
  data_.reset();
  capacity_ = 0;
  Release& release = data_.get_deleter();
  data_.reset(release.stream ? release.stream->Allocate(bytes) : AllocateOnHost(bytes, release.alignment));
  capacity_ = bytes;
}

}  // namespace scull::internal
