#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace scull {

enum class Criterion : uint8_t {
  kOwn,           // The variable is the loss.
  kCrossEntropy,  // It holds the scores of classes, before or after a softmax. Labels are classes or
                  // distributions.
  kSquaredError,
  kSigmoid,  // Each element is a score of its own, before or after a sigmoid. Labels lie between 0 and 1.
  kCtc,  // It is [examples, steps, classes], and class 0 is the blank. Labels are padded with -1, or have a
         // LoD.
  kCrf,  // It holds the tags that a CRF has decoded.
};

// What training minimizes: a variable of the program, or the mean of a criterion that scull attaches to one.
struct Objective {
  std::string variable{};  // With a criterion, empty means the first fetch.
  Criterion criterion = Criterion::kOwn;
  std::string label = "label";  // The tensor of the data that the criterion compares it with.
  std::optional<int>
      axis{};  // That of the classes, for a cross entropy. By default the model and the label tell.
  std::optional<int64_t> ignore{};  // A label that does not count.
};

}  // namespace scull
