#pragma once

#include <string>

#include "tools/cli/history.h"

namespace scull::cli {

// An SVG picture with a panel for the loss, and one for each other score. `loss` names that among the scores.
std::string DrawChart(const History& history, const std::string& loss);

}  // namespace scull::cli
