#pragma once

#include <cstdint>
#include <string>

namespace scull {

enum class Criterion : uint8_t {
  kOwn,           // The variable is the loss.
  kCrossEntropy,  // It holds the scores of classes on its last axis, before or after a softmax.
  kSquaredError,
};

// What training minimizes: a variable of the program, or the mean of a criterion that scull attaches to one.
struct Objective {
  std::string variable{};  // With a criterion, empty means the first fetch.
  Criterion criterion = Criterion::kOwn;
  std::string label = "label";  // The tensor of the data that the criterion compares it with.
};

}  // namespace scull
