#include "operators/math/equation.h"

#include <algorithm>
#include <utility>

#include "scull/error.h"

namespace scull {
namespace {

constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr std::string_view kDigits = "012345678";

std::string ParseLabels(std::string labels) {
  const size_t dots = labels.find("...");
  if (dots != std::string::npos) labels.erase(dots, 3);
  SCULL_CHECK(labels.find_first_not_of(kLetters) == std::string::npos,
              "each term of the equation may have letters and one ellipsis, and nothing else");
  return dots == std::string::npos ? labels : labels.insert(dots, 1, Equation::kEllipsis);
}

std::string WithEllipsisOf(std::string labels, size_t axes) {
  const size_t dots = labels.find(Equation::kEllipsis);
  return dots == std::string::npos ? labels : labels.replace(dots, 1, kDigits.substr(kDigits.size() - axes));
}

}  // namespace

Equation Equation::Parse(std::string_view text, size_t operand_count) {
  SCULL_CHECK(operand_count == 1 || operand_count == 2, "it takes one or two operands, but has {}",
              operand_count);
  std::string rest(text);
  std::erase(rest, ' ');
  Equation equation;
  const size_t arrow = rest.find("->");
  const std::string left = rest.substr(0, arrow);
  SCULL_CHECK(std::cmp_equal(std::ranges::count(left, ',') + 1, operand_count),
              "the equation '{}' is not one for {} operands", text, operand_count);
  const size_t comma = left.find(',');
  equation.operands = {ParseLabels(left.substr(0, comma))};
  if (operand_count == 2) equation.operands.push_back(ParseLabels(left.substr(comma + 1)));

  if (arrow == std::string::npos) {
    if (left.find(kEllipsis) != std::string::npos) equation.result += kEllipsis;
    for (const char letter : kLetters) {
      if (std::ranges::count(left, letter) == 1) equation.result += letter;
    }
    return equation;
  }
  equation.result = ParseLabels(rest.substr(arrow + 2));
  for (const char label : equation.result) {
    SCULL_CHECK(label == kEllipsis ||
                    (std::ranges::count(equation.result, label) == 1 && std::ranges::count(left, label) > 0),
                "in the equation '{}', the result's label {} must be an operand's, and must not repeat", text,
                std::string(1, label));
  }
  return equation;
}

Equation Equation::ForRanks(std::span<const int> ranks) const {
  Equation spelled;
  size_t most_axes = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    const int64_t ellipses = std::ranges::count(operands[i], kEllipsis);
    const int64_t letters = std::ssize(operands[i]) - ellipses;
    SCULL_CHECK(ranks[i] == letters || (ranks[i] > letters && ellipses > 0),
                "the equation has {} labels for operand {}, which has rank {}", letters, i, ranks[i]);
    spelled.operands.push_back(WithEllipsisOf(operands[i], ranks[i] - letters));
    most_axes = std::max<size_t>(most_axes, ranks[i] - letters);
  }
  spelled.result = WithEllipsisOf(result, most_axes);
  return spelled;
}

}  // namespace scull
