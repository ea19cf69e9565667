#pragma once

#include <filesystem>

#include "tools/cli/survey.h"

namespace scull::cli {

// Writes Graphviz's text to a .dot or .gv file. For any other extension, its `dot` program draws that format.
void DrawGraph(const Survey& survey, const std::filesystem::path& path);

}  // namespace scull::cli
