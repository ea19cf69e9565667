#include "executor/arena_layout.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace scull::internal {

constexpr size_t kAlignment = 64;

size_t ArenaLayout::Add(size_t bytes, size_t first_step, size_t last_step) {
  blocks_.push_back(
      {(std::max<size_t>(bytes, 1) + kAlignment - 1) / kAlignment * kAlignment, first_step, last_step});
  return blocks_.size() - 1;
}

size_t ArenaLayout::Solve() {
  by_death_.resize(blocks_.size() - kWalls);
  gaps_.reserve(blocks_.size());
  std::iota(by_death_.begin(), by_death_.end(), kWalls);
  std::ranges::sort(by_death_, {}, [&](size_t index) { return blocks_[index].last_step; });
  size_t size = FindPeak();
  while (!TryToFit(size)) size += (size / 20 / kAlignment + 1) * kAlignment;
  return size;
}

size_t ArenaLayout::FindPeak() const {
  size_t alive = 0;
  size_t peak = 0;
  auto dying = by_death_.begin();
  for (size_t index = kWalls; index < blocks_.size(); ++index) {
    for (; blocks_[*dying].last_step < blocks_[index].first_step; ++dying) alive -= blocks_[*dying].bytes;
    peak = std::max(peak, alive += blocks_[index].bytes);
  }
  return peak;
}

bool ArenaLayout::TryToFit(size_t size) {
  for (Block& block : blocks_) block.is_listed = false;
  blocks_[0] = {.above = 1, .is_alive = true};
  blocks_[1] = {.offset = size};
  gaps_.clear();
  NoteGapAbove(0);
  auto dying = by_death_.begin();
  for (size_t index = kWalls; index < blocks_.size(); ++index) {
    for (; blocks_[*dying].last_step < blocks_[index].first_step; ++dying) Free(*dying);
    if (!Place(index)) return false;
  }
  return true;
}

// It takes the smallest gap that is large enough, and there the side of the neighbour that lives longer. What
// is left of the gap then joins the other's memory when that dies. A chain thus alternates between the ends.
bool ArenaLayout::Place(size_t index) {
  std::erase_if(gaps_, [&](size_t below) {
    blocks_[below].is_listed = blocks_[below].is_alive && GapAbove(below) > 0;
    return !blocks_[below].is_listed;
  });
  Block& block = blocks_[index];
  const auto best = std::ranges::min_element(
      gaps_, {}, [&](size_t below) { return GapAbove(below) >= block.bytes ? GapAbove(below) : SIZE_MAX; });
  if (best == gaps_.end() || GapAbove(*best) < block.bytes) return false;
  Block& below = blocks_[block.below = *best];
  Block& above = blocks_[block.above = below.above];
  block.offset = below.last_step >= above.last_step ? below.offset + below.bytes : above.offset - block.bytes;
  block.is_alive = true;
  below.above = above.below = index;
  NoteGapAbove(index);
  return true;
}

void ArenaLayout::Free(size_t index) {
  Block& block = blocks_[index];
  block.is_alive = false;
  blocks_[block.below].above = block.above;
  blocks_[block.above].below = block.below;
  NoteGapAbove(block.below);
}

void ArenaLayout::NoteGapAbove(size_t index) {
  if (!std::exchange(blocks_[index].is_listed, true)) gaps_.push_back(index);
}

size_t ArenaLayout::GapAbove(size_t index) const {
  const Block& block = blocks_[index];
  return blocks_[block.above].offset - block.offset - block.bytes;
}

}  // namespace scull::internal
