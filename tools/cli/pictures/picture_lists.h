#pragma once

#include <filesystem>
#include <string>
#include <vector>

// The ways in which people keep labelled pictures.
namespace scull::cli {

struct LabelledPicture {
  std::filesystem::path picture;
  std::string label;  // A class's name, a text, or empty.
  std::filesystem::path mask{};
  std::string place{};  // For messages: the list and its line.
};

// Whether the path is a folder, or a text file, and not a file of tensors.
bool ListsPictures(const std::filesystem::path& path);

// A folder has one for each class, or `images` and `masks`, or just pictures. A list has a path on each line,
// then a tab or else a space, and a label or a mask's path. Files that are no pictures are passed over.
std::vector<LabelledPicture> ListPictures(const std::filesystem::path& path);

// Without their line breaks, or a byte order mark. UTF-16 becomes UTF-8.
std::vector<std::string> ReadLines(const std::filesystem::path& path);
// Throws Error unless the text is UTF-8.
std::vector<std::string> SplitIntoCharacters(const std::string& text);

}  // namespace scull::cli
