#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace scull::cpu {

// Those that this build has kernels for and this processor runs, best first: "avx512", "avx2" and so on.
std::vector<std::string> ListInstructionSets();

// Makes the whole process use this one. For tests and timings: call it while no kernel runs.
void UseInstructionSet(std::string_view name);

std::string CurrentInstructionSet();

}  // namespace scull::cpu
