#pragma once

#include <string>
#include <vector>

#include "scull/error.h"
#include "scull/program.h"

// Which of a program's stored tensors are trained.
namespace scull::internal {

// Throws Error, which says what they are to be, for a pattern that matches none.
std::vector<std::string> MatchParameters(const Program& program, const std::vector<std::string>& patterns,
                                         std::string_view purpose);

// The weights that a gradient reaches from the loss, except for the frozen ones. A parameter that has no mark
// is a weight if its name or its use shows that. Throws Error if there is none.
std::vector<std::string> ChooseTrained(const Program& program, const std::string& loss,
                                       const std::vector<std::string>& frozen,
                                       const WarningHandler& on_warning);

}  // namespace scull::internal
