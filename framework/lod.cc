#include "scull/lod.h"

#include <algorithm>

#include "scull/error.h"

namespace scull {
namespace {

constexpr int kMaxLevels = 64;

void CheckLevelCount(int64_t levels) {
  SCULL_CHECK(levels >= 0 && levels <= kMaxLevels, "a LoD has 0 to {} levels, not {}", kMaxLevels, levels);
}

void CheckOffsets(const Lod::Offsets& offsets, size_t level) {
  SCULL_CHECK(!offsets.empty(), "LoD level {} has no offsets; it needs at least the first, 0", level);
  SCULL_CHECK(offsets[0] == 0,
              "LoD level {} starts at {}, not 0. It holds offsets, not lengths: sequences of 3 and 4 rows "
              "are [0, 3, 7]",
              level, offsets[0]);
  const auto drop = std::ranges::is_sorted_until(offsets);
  SCULL_CHECK(drop == offsets.end(), "LoD level {} decreases from {} to {} at position {}", level, drop[-1],
              *drop, drop - offsets.begin());
}

}  // namespace

Lod::Lod(std::vector<Offsets> levels) {
  CheckLevelCount(std::ssize(levels));
  for (size_t level = 0; level < levels.size(); ++level) CheckOffsets(levels[level], level);
  for (size_t level = 1; level < levels.size(); ++level) {
    const int64_t sequences = std::ssize(levels[level]) - 1;
    SCULL_CHECK(levels[level - 1].back() == sequences,
                "LoD level {} ends at {}, but level {} has {} sequences", level - 1, levels[level - 1].back(),
                level, sequences);
  }
  if (!levels.empty()) levels_ = std::make_shared<const std::vector<Offsets>>(std::move(levels));
}

Lod Lod::WithoutLastLevel() const {
  Lod outer;
  if (levels() > 1)
    outer.levels_ = std::make_shared<const std::vector<Offsets>>(levels_->begin(), levels_->end() - 1);
  return outer;
}

Lod Lod::Unknown(int levels) {
  CheckLevelCount(levels);
  Lod lod;
  if (levels > 0) lod.levels_ = std::make_shared<const std::vector<Offsets>>(levels);
  return lod;
}

}  // namespace scull
