#pragma once

#include <cstddef>
#include <memory>
#include <new>

namespace scull::internal {

class DeviceStream;

// Memory, aligned for any vector unit, that only grows.
class Buffer {
 public:
  Buffer() = default;
  // On the device, unless the stream is null. Work that is queued there may outlive the buffer.
  explicit Buffer(std::shared_ptr<DeviceStream> stream) : data_(nullptr, Release{std::move(stream), {}}) {}

  // Makes room for `bytes`. Growing discards the contents.
  void* Reserve(size_t bytes) {
    if (bytes > capacity_ || !data_) Grow(bytes);
    return data_.get();
  }

 private:
  struct Release {
    void operator()(void* memory) const;

    std::shared_ptr<DeviceStream> stream;
    std::align_val_t alignment;
  };

  void Grow(size_t bytes);

  std::unique_ptr<void, Release> data_;
  size_t capacity_ = 0;
};

}  // namespace scull::internal
