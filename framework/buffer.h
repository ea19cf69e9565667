#pragma once

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <vector>

namespace scull::internal {

class DeviceStream;

// Memory, aligned for any vector unit, that only grows.
class Buffer {
 public:
  Buffer() = default;
  // On the device, unless the stream is null. Work that is queued there may outlive the buffer.
  explicit Buffer(std::shared_ptr<DeviceStream> stream) : data_(nullptr, Release{std::move(stream), 0}) {}

  // Makes room for `bytes`. Growing discards the contents.
  void* Reserve(size_t bytes) {
    if (bytes > capacity_ || !data_) Grow(bytes);
    return data_.get();
  }

  const void* data() const { return data_.get(); }
  size_t capacity() const { return capacity_; }

 private:
  struct Release {
    void operator()(void* memory) const;

    std::shared_ptr<DeviceStream> stream;
    size_t bytes;
  };

  void Grow(size_t bytes);

  std::shared_ptr<void> charge_;  // To a MemoryBudget, if there is one.
  std::unique_ptr<void, Release> data_;
  size_t capacity_ = 0;
};

// For the blocks of an arena. Their pages are mapped at once, and large ones are huge pages.
std::pmr::memory_resource* MappedMemory();

// While this lives, large host buffers that its thread frees serve again for requests of about their size.
// Fresh memory costs as much to get from the system as it costs to fill.
class BufferRecycler {
 public:
  BufferRecycler();
  BufferRecycler(const BufferRecycler&) = delete;
  BufferRecycler& operator=(const BufferRecycler&) = delete;
  ~BufferRecycler();

 private:
  friend class Buffer;

  struct Spare {
    void* memory;
    size_t bytes;
  };

  void Keep(const Spare& spare);
  Spare Take(size_t bytes);  // Without memory if none fits.
  void FreeOldest();

  BufferRecycler* outer_;
  std::vector<Spare> spares_;
};

}  // namespace scull::internal
