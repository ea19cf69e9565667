#include "framework/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>

#include "framework/device_stream.h"
#include "framework/limits.h"
#include "framework/memory_budget.h"

namespace scull::internal {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20;

constexpr size_t kLeastRecycled = 128 << 10;
constexpr size_t kMostSpares = 8;
constexpr size_t kMostExtraBytes = 12 << 20;  // The spares and a new buffer together.

thread_local BufferRecycler* recycler = nullptr;

// One call costs much less than a fault for each page. A system that refuses it still has the faults.
void MapPagesNow(std::byte* memory, size_t bytes) {
  constexpr size_t kPage = 4096;
  constexpr size_t kLeastWorthACall = 8 * kPage;
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which glibc names only from 2.35 on.
  const size_t offset = reinterpret_cast<uintptr_t>(memory) % kPage;
  if (bytes >= kLeastWorthACall) madvise(memory - offset, bytes + offset, kPopulateWrite);
}

// Huge pages spare large tensors most of their page faults and TLB misses.
std::align_val_t AlignmentFor(size_t bytes) {
  return std::align_val_t{bytes >= kHugePage ? kHugePage : kCacheLine};
}

void* AllocateOnHost(size_t bytes) {
  void* memory = ::operator new(bytes, AlignmentFor(bytes), std::nothrow);
  if (memory == nullptr) throw OutOfMemory(Format("out of memory: cannot allocate {} bytes", bytes));
  const size_t in_huge_pages = bytes / kHugePage * kHugePage;
  if (in_huge_pages > 0) madvise(memory, in_huge_pages, MADV_HUGEPAGE);
  MapPagesNow(static_cast<std::byte*>(memory) + in_huge_pages, bytes - in_huge_pages);
  return memory;
}

class MappedResource final : public std::pmr::memory_resource {
  void* do_allocate(size_t bytes, size_t /*alignment*/) override { return AllocateOnHost(bytes); }
  void do_deallocate(void* memory, size_t bytes, size_t /*alignment*/) override {
    ::operator delete(memory, AlignmentFor(bytes));
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

}  // namespace

std::pmr::memory_resource* MappedMemory() {
  static MappedResource resource;
  return &resource;
}

void Buffer::Release::operator()(void* memory) const {
  if (stream) return stream->Release(memory);
  if (recycler != nullptr && bytes >= kLeastRecycled) return recycler->Keep({memory, bytes});
  ::operator delete(memory, AlignmentFor(bytes));
}

void Buffer::Grow(size_t bytes) {
  CheckTensorBytes(bytes);
  MemoryBudget* budget = MemoryBudget::OfThisThread();
  // What has grown once will grow again, as a cache does with each token. Pages that stay unused cost
  // nothing.
  if (capacity_ > 0 && budget == nullptr && !data_.get_deleter().stream) bytes += bytes / 8;
  data_.reset();
  capacity_ = 0;
  charge_.reset();
  std::shared_ptr<void> charge = budget == nullptr ? nullptr : budget->Charge(bytes);
  Release& release = data_.get_deleter();
  const auto spare = recycler != nullptr && !release.stream ? recycler->Take(bytes) : BufferRecycler::Spare{};
  if (spare.memory != nullptr) {
    release = {nullptr, spare.bytes};
    data_.reset(spare.memory);
  } else {
    release.bytes = bytes;
    data_.reset(release.stream ? release.stream->Allocate(bytes) : AllocateOnHost(bytes));
  }
  capacity_ = bytes;
  charge_ = std::move(charge);
}

BufferRecycler::BufferRecycler() : outer_(recycler) {
  spares_.reserve(kMostSpares);  // Keep runs in destructors, and must not throw.
  recycler = this;
}

BufferRecycler::~BufferRecycler() {
  recycler = outer_;
  while (!spares_.empty()) FreeOldest();
}

void BufferRecycler::Keep(const Spare& spare) {
  if (spares_.size() == kMostSpares) FreeOldest();
  spares_.push_back(spare);
}

BufferRecycler::Spare BufferRecycler::Take(size_t bytes) {
  const auto fits = std::ranges::find_if(
      spares_, [&](const Spare& spare) { return spare.bytes >= bytes && spare.bytes - bytes <= bytes / 16; });
  if (fits == spares_.end()) {
    const auto spare_bytes = [&] {
      return std::transform_reduce(spares_.begin(), spares_.end(), size_t{0}, std::plus(),
                                   std::mem_fn(&Spare::bytes));
    };
    while (!spares_.empty() && spare_bytes() + bytes > kMostExtraBytes) FreeOldest();
    return {};
  }
  const Spare spare = *fits;
  spares_.erase(fits);
  return spare;
}

void BufferRecycler::FreeOldest() {
  const Spare& spare = spares_.front();
  // The allocator would keep most of these pages, beside the packed weights.
  if (spare.bytes >= kHugePage) madvise(spare.memory, spare.bytes / kHugePage * kHugePage, MADV_DONTNEED);
  ::operator delete(spare.memory, AlignmentFor(spare.bytes));
  spares_.erase(spares_.begin());
}

}  // namespace scull::internal
