#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace scull::internal {

// Places blocks of memory in one arena, so that no two overlap while both are alive. It keeps its own memory
// from one use to the next.
class ArenaLayout {
 public:
  void Clear() { blocks_.resize(kWalls); }
  // In the order of their first steps. Returns the block's index.
  size_t Add(size_t bytes, size_t first_step, size_t last_step);
  void Extend(size_t block, size_t last_step) { blocks_[block].last_step = last_step; }

  // Returns the size of the arena, which is seldom more than that of the blocks which are alive at once.
  size_t Solve();
  size_t offset(size_t block) const { return blocks_[block].offset; }

 private:
  // Two blocks that never die stand at the arena's ends.
  static constexpr size_t kWalls = 2;

  struct Block {
    size_t bytes = 0;
    size_t first_step = 0;
    size_t last_step = SIZE_MAX;
    size_t offset = 0;
    size_t below = 0;  // Its neighbours among the living.
    size_t above = 0;
    bool is_listed = false;  // In `gaps_`.
    bool is_alive = false;
  };

  size_t FindPeak() const;
  bool TryToFit(size_t size);
  bool Place(size_t index);
  void Free(size_t index);
  void NoteGapAbove(size_t index);
  size_t GapAbove(size_t index) const;

  std::vector<Block> blocks_ = std::vector<Block>(kWalls);
  std::vector<size_t> by_death_;
  std::vector<size_t> gaps_;  // The blocks that may have free space above them.
};

}  // namespace scull::internal
