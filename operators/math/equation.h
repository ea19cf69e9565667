#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace scull {

// What an einsum computes, with one character for each axis.
struct Equation {
  static constexpr char kEllipsis = '.';

  // Supplies the result if the text has none. Throws Error if the text is malformed.
  static Equation Parse(std::string_view text, size_t operand_count);

  // Spells each ellipsis as digits, which pair up from the right. Throws Error if a rank does not fit.
  Equation ForRanks(std::span<const int> ranks) const;

  std::vector<std::string> operands;
  std::string result;
};

}  // namespace scull
