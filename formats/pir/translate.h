#pragma once

#include <string>

#include "scull/program.h"

namespace scull::internal::pir {

// Turns Paddle 3's JSON into the program that Paddle 2.6 would run for it. A value is named after its op and
// its id, as in "conv2d_12". An op that cannot be translated keeps its name, as in "pd_op.fft_c2c", followed
// by the reason if others of that name can.
Program ReadProgram(const std::string& json);

}  // namespace scull::internal::pir
