#pragma once

#include <array>
#include <memory>

#include "framework/buffer.h"
#include "framework/tensor_access.h"

namespace scull::internal {

// The memory of a value that others may hold on to, as the caller does with a fetch, or a loop with what it
// carries into the next round. It is used again only after they have let go.
class SharedBuffer {
 public:
  SharedBuffer() = default;
  explicit SharedBuffer(std::shared_ptr<DeviceStream> stream) : stream_(std::move(stream)) {}

  void* Reserve(size_t bytes) {
    if (!IsFree(buffers_[0])) std::swap(buffers_[0], buffers_[1]);
    if (!IsFree(buffers_[0])) buffers_[0] = std::make_shared<Buffer>(stream_);
    return buffers_[0]->Reserve(bytes);
  }

  // `value` lies in the memory that Reserve returned last.
  Tensor Share(Tensor value) const {
    TensorAccess::SetOwner(value, buffers_[0]);
    return value;
  }

  // If `holder` has the memory that Reserve returned last, and there is room for `bytes`, it goes on reading
  // that but lets go of it.
  void TakeBack(Tensor& holder, size_t bytes) const {
    if (buffers_[0] && buffers_[0]->data() == holder.bytes() && buffers_[0]->capacity() >= bytes)
      TensorAccess::SetOwner(holder, nullptr);
  }

 private:
  static bool IsFree(const std::shared_ptr<Buffer>& buffer) {
    // use_count orders nothing. Dropping a copy does: it comes after the reads of the thread that let go.
    return buffer.use_count() == 1 && std::shared_ptr<Buffer>(buffer).use_count() == 2;
  }

  std::shared_ptr<DeviceStream> stream_;  // Null for host memory.
  // Two, because `results = session.Run(feeds)` holds one result while it computes the next.
  std::array<std::shared_ptr<Buffer>, 2> buffers_;
};

}  // namespace scull::internal
