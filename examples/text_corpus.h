#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "scull/tensor.h"

// Labelled sentences, and their way into tensors. Words are bytes between white space, so UTF-8 and every
// 8-bit encoding serve, as long as training and classifying use the same.

struct Example {
  std::string label;
  std::vector<std::string> words;
};

std::vector<std::string> SplitIntoWords(const std::string& line);
std::vector<Example> ReadExamples(const std::filesystem::path& file);

// Strings, numbered in sorted order.
class Numbering {
 public:
  explicit Numbering(std::vector<std::string> strings);

  int64_t size() const { return std::ssize(strings_); }
  const std::string& At(int64_t number) const { return strings_.at(number); }
  int64_t NumberOf(const std::string& string) const;  // 0 if it has none.

 private:
  std::vector<std::string> strings_;
};

struct Lexicon {
  static Lexicon Of(std::span<const Example> with_words, std::span<const Example> with_labels);
  static Lexicon Load(const std::filesystem::path& folder);
  void Save(const std::filesystem::path& folder) const;

  // The tensors "words", with a sequence for each example, and "label".
  scull::TensorMap Encode(std::span<const Example> examples) const;

  Numbering words;  // The first is empty, and stands for any other word.
  Numbering labels;
};
