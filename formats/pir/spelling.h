#pragma once

#include "formats/pir/emitter.h"
#include "framework/registry.h"

namespace scull::internal::pir {

// The op that a name such as "pd_op.relu_" spells.
Spelled FindSpelling(std::string_view name);
// The operand whose memory takes the op's first result, or -1.
int FindOverwrittenOperand(std::string_view name);

// Emits a PIR op that has a spelling. A result that is the next value of an input becomes that input. Throws
// an Error that names, in a few words, what the op has and the spelling does not cover.
void EmitSpelled(std::string_view name, const AttributeMap& attrs, const std::vector<Symbols>& operands,
                 std::vector<Symbols>& results, Emitter& out);

}  // namespace scull::internal::pir
