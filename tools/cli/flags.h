#pragma once

#include <gflags/gflags_declare.h>

#include <span>

#include "scull/device.h"
#include "tools/cli/command.h"

DECLARE_double(atol);
DECLARE_string(expect);
DECLARE_string(isa);
DECLARE_bool(json);
DECLARE_string(out);
DECLARE_string(params);
DECLARE_bool(reference);
DECLARE_double(rtol);
DECLARE_double(seconds);
DECLARE_uint64(seed);
DECLARE_bool(tf32);

namespace scull::cli {

// Sets the flags, and returns the other words. Throws UsageError.
Operands ParseFlags(const Command& command, std::span<const std::string> words);

// Each value that a flag was given, in order.
const std::vector<std::string>& ValuesOf(const std::string& flag);
// The same, with each value split at its commas.
std::vector<std::string> ListOf(const std::string& flag);
std::vector<std::string> SplitAtCommas(const std::string& text);

Device ChosenDevice();
int ChosenThreads();

void RequireFlag(const std::string& flag);

std::string HelpFor(const Command& command);

}  // namespace scull::cli
