#pragma once

#include "formats/pir/op_table.h"

namespace scull::internal::pir {

// Emits a PIR op by its rule. A result that is the next value of an input becomes that input. Throws an Error
// that names, in a few words, what the op has and the rule does not cover.
void ApplyRule(const Rule& rule, const AttributeMap& attrs, const std::vector<Symbols>& operands,
               std::vector<Symbols>& results, Emitter& out);

}  // namespace scull::internal::pir
