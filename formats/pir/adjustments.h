#pragma once

#include "formats/pir/emitter.h"

namespace scull::internal::pir {

// For an op that Paddle 2.6 wants in another form than its spelling gives: emits that form.
using Adjustment = void (*)(Emitter& out, PendingOp& op);

Adjustment FindAdjustment(std::string_view name);  // Null for most.

// Those of the ops that make constants. They keep the digits that Paddle 2.6's attributes would lose.
void Fill(Emitter& out, PendingOp& op);
void FillLike(Emitter& out, PendingOp& op);
void ListValues(Emitter& out, PendingOp& op);
void Range(Emitter& out, PendingOp& op);

}  // namespace scull::internal::pir
