#include <random>

#include "executor/arena_layout.h"
#include "tests/support/tensors.h"

namespace scull::testing {
namespace {

struct Life {
  size_t bytes;
  size_t first;
  size_t last;
};

// Checks that no two overlap while both are alive. Returns the arena's size over the most that is alive at
// once.
double CheckLayout(const std::vector<Life>& lives) {
  internal::ArenaLayout layout;
  std::vector<size_t> blocks;
  blocks.reserve(lives.size());
  for (const Life& life : lives) blocks.push_back(layout.Add(life.bytes, life.first, life.last));
  const size_t size = layout.Solve();
  size_t peak = 0;
  for (size_t i = 0; i < lives.size(); ++i) {
    const size_t offset = layout.offset(blocks[i]);
    EXPECT_TRUE(offset % 64 == 0 && offset + lives[i].bytes <= size);
    size_t alive = lives[i].bytes;
    for (size_t j = 0; j < i; ++j) {
      if (lives[j].last < lives[i].first) continue;
      alive += lives[j].bytes;
      const size_t other = layout.offset(blocks[j]);
      EXPECT_TRUE(offset + lives[i].bytes <= other || other + lives[j].bytes <= offset) << i << " and " << j;
    }
    peak = std::max(peak, alive);
  }
  return static_cast<double>(size) / static_cast<double>(peak);
}

TEST(ArenaLayout, WastesNothingOnAChain) {
  std::mt19937_64 random(0);  // NOLINT(*-generator-seed)
  std::vector<Life> lives(200);
  for (size_t step = 0; step < lives.size(); ++step)
    lives[step] = {64 * (1 + random() % 1000), step, step + 1};
  EXPECT_EQ(CheckLayout(lives), 1);
}

TEST(ArenaLayout, KeepsRandomLivesApart) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    std::mt19937_64 random(seed);
    std::vector<Life> lives(100);
    for (size_t i = 0; i < lives.size(); ++i)
      lives[i] = {random() % 100'000, i / 2, i / 2 + random() % (random() % 8 == 0 ? 50 : 3)};
    EXPECT_LT(CheckLayout(lives), 1.5) << seed;
  }
}

}  // namespace
}  // namespace scull::testing
