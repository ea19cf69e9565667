#pragma once

#include <filesystem>

#include "scull/model_io.h"

// Finds a model's files in each of the layouts that Paddle has used.
namespace scull::internal {

std::filesystem::path FindProgramFile(const std::filesystem::path& path);

TensorMap LoadParameters(const Program& program, const std::filesystem::path& program_file,
                         const LoadOptions& options);

}  // namespace scull::internal
