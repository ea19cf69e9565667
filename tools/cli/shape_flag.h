#pragma once

#include <string>
#include <utility>
#include <vector>

#include "scull/shape.h"

namespace scull::cli {

// Each NAME=SIZES that --shape was given, in order. Throws UsageError.
std::vector<std::pair<std::string, Shape>> ChosenShapes();

}  // namespace scull::cli
