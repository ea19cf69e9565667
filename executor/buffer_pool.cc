#include "executor/buffer_pool.h"

#include <algorithm>
#include <tuple>

namespace scull::internal {

// The smallest free buffer that is large enough, or else the largest, which then grows.
size_t BufferPool::Choose(size_t bytes, int64_t now) {
  // A small value that lives long must not keep a large buffer from those that need it.
  constexpr size_t kMostWaste = 16;
  constexpr size_t kSmall = 1024;
  // Among equals, the one used last is the likeliest to be in the cache.
  const auto rank = [&](const Entry& entry) {
    const bool fits = entry.capacity >= bytes;
    return std::tuple(!fits, fits ? entry.capacity : bytes - entry.capacity, -entry.busy_until);
  };
  size_t best = entries_.size();
  if (all_busy_until_ < now) {
    all_busy_until_ = INT64_MAX;
    for (size_t index = 0; index < entries_.size(); ++index) {
      const Entry& entry = entries_[index];
      all_busy_until_ = std::min(all_busy_until_, entry.busy_until);
      if (entry.busy_until >= now || entry.capacity / kMostWaste > std::max(bytes, kSmall)) continue;
      if (best == entries_.size() || rank(entry) < rank(entries_[best])) best = index;
    }
  }
  if (best == entries_.size()) entries_.push_back({Buffer(stream_)});
  if (Entry& entry = entries_[best]; entry.capacity < bytes || entry.memory == nullptr) {
    entry.capacity = 0;  // In case there is no memory.
    entry.memory = nullptr;
    entry.memory = entry.buffer.Reserve(bytes);
    entry.capacity = bytes;
  }
  return best;
}

}  // namespace scull::internal
