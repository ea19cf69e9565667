#pragma once

#include <string_view>
#include <vector>

#include "formats/pir/emitter.h"

namespace scull::internal::pir {

// Emits a draft that needs more than new names.
using Bridge = void (*)(Emitter&, Draft&);

// How a PIR op is written as an op of Paddle 2.6. op_table.cc explains the words.
struct Rule {
  using Words = std::vector<std::string_view>;

  std::string_view type;
  Words operands;
  Words results;
  Words attrs;
  Bridge bridge;
  int overwritten_operand;  // The one whose memory takes the first result, or -1.
};

// Null for an op that the table lacks.
const Rule* FindRule(const std::string& name);

}  // namespace scull::internal::pir
