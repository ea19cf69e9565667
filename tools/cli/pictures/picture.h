#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

namespace scull::cli {

struct Picture {
  int64_t height = 0;
  int64_t width = 0;
  std::vector<uint8_t> pixels{};  // Red, green and blue, row by row.

  uint8_t* at(int64_t y, int64_t x) { return &pixels[3 * (y * width + x)]; }
  const uint8_t* at(int64_t y, int64_t x) const { return &pixels[3 * (y * width + x)]; }
};

// By their first bytes: JPEG and PNG.
bool IsPicture(const std::filesystem::path& path);

// Upright, as its EXIF data say, and on white where it is transparent. Throws Error, which names the file.
Picture ReadPicture(const std::filesystem::path& path);
// A PNG whose grey levels, or indices into its palette, are classes. All three colours hold them.
Picture ReadMask(const std::filesystem::path& path);

}  // namespace scull::cli
