#pragma once

#include <string>

#include "framework/operation.h"
#include "scull/program.h"

namespace scull::internal {

// Its operands point at the names in the op that was checked.
using CheckedOp = Operation<const std::string*>;

// Throws Error for any slot or attribute that scull does not know, as that may change the result.
CheckedOp CheckOp(const Op& op);
// Throws Error unless the slot takes so many operands. `side` is "input" or "output".
void CheckCount(const SlotInfo& slot, size_t count, const char* side);
[[noreturn]] void RefuseSlot(std::string_view slot, const std::vector<SlotInfo>& declared, const char* side);
// Those of the schema's attributes that are not given have the value in `fallbacks`.
Attrs CheckAttrs(const OpInfo& info, const AttributeMap& given, const Attrs& fallbacks);
Attrs CopyAttrs(const OpInfo& info, const Attrs& attrs);  // To change.

// The attributes that the schema declares, in the types that Paddle expects.
AttributeMap DeclaredAttrs(const OpInfo& info, const Attrs& attrs);
// The value that the op would run with: its own, or the default.
Attribute AttrOf(const Op& op, std::string_view name);

// How messages refer to an op, such as "op 3 (concat)".
std::string NameOp(size_t position, std::string_view type);

}  // namespace scull::internal
