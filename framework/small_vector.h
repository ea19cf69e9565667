#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <utility>

namespace scull::internal {

// A vector of plain values that allocates only beyond kInline of them. Planning would else spend half its
// time in the allocator.
template <typename T, uint32_t kInline>
class SmallVector {
 public:
  SmallVector() = default;
  SmallVector(const SmallVector& other) {
    for (const T& value : other) push_back(value);
  }
  SmallVector(SmallVector&& other) noexcept { *this = std::move(other); }
  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) *this = SmallVector(other);
    return *this;
  }
  SmallVector& operator=(SmallVector&& other) noexcept {
    heap_ = std::move(other.heap_);
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, kInline);
    inline_ = other.inline_;
    return *this;
  }

  T* begin() { return heap_ ? heap_.get() : inline_.data(); }
  const T* begin() const { return heap_ ? heap_.get() : inline_.data(); }
  T* end() { return begin() + size_; }
  const T* end() const { return begin() + size_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](size_t index) { return begin()[index]; }
  const T& operator[](size_t index) const { return begin()[index]; }
  const T& back() const { return end()[-1]; }

  void pop_back() { --size_; }
  void push_back(T value) {
    if (size_ == capacity_) [[unlikely]] {
      auto grown = std::make_unique<T[]>(capacity_ *= 4);
      std::copy(begin(), end(), grown.get());
      heap_ = std::move(grown);
    }
    begin()[size_++] = value;
  }

 private:
  std::unique_ptr<T[]> heap_;
  uint32_t size_ = 0;
  uint32_t capacity_ = kInline;
  std::array<T, kInline> inline_{};
};

}  // namespace scull::internal
