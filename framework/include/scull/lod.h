#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <vector>

namespace scull {

// Level of detail: how a tensor's rows are grouped into sequences, and those into longer ones. Each level is
// a list of offsets into the next, outermost first; the last level's point at rows. Immutable, and cheap to
// copy.
class Lod {
 public:
  using Offsets = std::vector<int64_t>;

  Lod() = default;
  // Throws Error unless each level starts at 0, never decreases, and covers the next.
  explicit Lod(std::vector<Offsets> levels);
  Lod(std::initializer_list<Offsets> levels) : Lod(std::vector<Offsets>(levels)) {}
  // What is known before a run: the number of levels, each without offsets.
  static Lod Unknown(int levels);

  int levels() const { return levels_ ? static_cast<int>(levels_->size()) : 0; }
  bool empty() const { return !levels_; }
  const Offsets& operator[](int level) const { return (*levels_)[level]; }
  const Offsets& back() const { return levels_->back(); }
  // The LoD of a tensor that has one row for each innermost sequence.
  Lod WithoutLastLevel() const;

  bool operator==(const Lod& other) const {
    return levels_ == other.levels_ || (levels_ && other.levels_ && *levels_ == *other.levels_);
  }

 private:
  std::shared_ptr<const std::vector<Offsets>> levels_;
};

}  // namespace scull
