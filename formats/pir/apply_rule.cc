#include "formats/pir/apply_rule.h"

#include <algorithm>
#include <charconv>

#include "scull/error.h"

namespace scull::internal::pir {
namespace {

// A word of the table, cut at its sign: `left>right`, `left=right` or `left?right`.
struct Word {
  explicit Word(std::string_view text) : left(text), right(text) {
    if (const size_t at = text.find_first_of(">=?"); at != std::string_view::npos) {
      left = text.substr(0, at);
      sign = text[at];
      right = text.substr(at + 1);
    }
  }

  int Number() const {
    int number = 0;
    std::from_chars(right.data(), right.data() + right.size(), number);
    return number;
  }

  std::string_view left;
  char sign = 0;
  std::string_view right;
};

AttributeMap MapAttributes(const Rule& rule, AttributeMap given) {
  AttributeMap attrs;
  for (const std::string_view text : rule.attrs) {
    const bool is_ignored = text.starts_with('-');
    const Word word(text.substr(is_ignored ? 1 : 0));
    const auto found = given.find(word.left);
    if (word.sign == '=') {
      attrs.emplace(word.left, word.Number());
    } else if (found != given.end()) {
      if (word.sign == '?' && found->second.As(AttrType::kDouble) != static_cast<double>(word.Number()))
        continue;
      if (word.sign != '?' && !is_ignored) attrs.emplace(word.right, std::move(found->second));
      given.erase(found);
    }
  }
  SCULL_CHECK(given.empty(), "{} = {}", given.begin()->first, given.begin()->second);
  return attrs;
}

}  // namespace

void ApplyRule(const Rule& rule, const AttributeMap& attrs, const std::vector<Symbols>& operands,
               std::vector<Symbols>& results, Emitter& out) {
  Draft draft{.type = std::string(rule.type), .attrs = MapAttributes(rule, attrs)};
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].empty()) continue;
    SCULL_CHECK(i < rule.operands.size(), "{} operands", operands.size());
    const Word word(rule.operands[i]);
    if (word.left != "-") (word.sign == '=' ? draft.settings : draft.inputs).emplace(word.right, operands[i]);
  }
  SCULL_CHECK(!results.empty() && !results[0].empty(), "no result");
  for (size_t i = 0; i < rule.results.size(); ++i) {
    const Word word(rule.results[i]);
    if (i == results.size()) results.push_back({&out.Temporary({results[0][0]->type.dtype})});
    if (word.sign == '=') results[i] = draft.inputs[std::string(word.right)];
    draft.outputs.emplace(word.left, results[i]);
  }
  if (rule.bridge == nullptr) {
    out.Emit(std::move(draft));
  } else {
    rule.bridge(out, draft);
  }
}

}  // namespace scull::internal::pir
