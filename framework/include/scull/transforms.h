#pragma once

#include <string>
#include <vector>

#include "scull/program.h"

namespace scull {

// The part of the program that these variables depend on, with them as its fetches.
Program Prune(Program program, std::vector<std::string> fetches);

// The program as it runs for inference: dropout keeps all elements, and batch_norm uses its stored
// statistics.
Program InTestMode(Program program);

// Adds the ops that carry gradients from the variables `of` back to the variables `wrt`. The result also
// takes the feed Y@GRAD for each Y of `of`, and fetches A@GRAD for each A of `wrt`: zeros if no gradient
// reaches it. Apply it to its own result for second-order gradients.
Program AppendBackward(Program program, const std::vector<std::string>& of,
                       const std::vector<std::string>& wrt);

}  // namespace scull
