#pragma once

#include <optional>

#include "scull/program.h"

namespace scull::internal {

// Has the startup program give values to the parameters that lack one. It runs on the CPU, so that training
// starts from the same weights on every device. Throws Error if a parameter is left without a fitting value.
void InitializeParameters(Model& model, const std::optional<Program>& startup, uint64_t seed,
                          const WarningHandler& on_warning);

}  // namespace scull::internal
