#pragma once

#include <random>

#include "scull/tensor.h"

namespace scull::testing {

// Seeded random choices.
class Draw {
 public:
  explicit Draw(uint64_t seed) : generator_(seed) {}

  int Between(int64_t low, int64_t high);
  bool Flip() { return Between(0, 1) == 1; }
  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Between(0, std::ssize(choices) - 1)];
  }

  // Up to `most`, with every order of magnitude as likely. Now and then 0.
  int Size(int64_t most);
  // With at most `most` elements.
  Shape Sizes(int rank, int64_t most);
  // Sequences of all lengths, empty ones too.
  Lod Sequences(int64_t rows);
  // Floats are normal; integers lie in [low, high].
  Tensor Values(TensorType type, int low = -50, int high = 50);

 private:
  std::mt19937_64 generator_;
};

}  // namespace scull::testing
