#pragma once

#include <span>
#include <string>

#include "scull/program.h"

// A model's head is its last layer, which gives each class a score.
namespace scull::internal {

// These throw Error unless one such layer leads to the output, through ops that treat all classes alike.
int64_t CountClasses(const Model& model, const std::string& output);
// For each new class, `origins` has the old one whose weights it takes, or -1 for random ones.
void ReplaceHead(Model& model, const std::string& output, std::span<const int64_t> origins, uint64_t seed);

}  // namespace scull::internal
