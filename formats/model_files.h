#pragma once

#include <filesystem>

#include "scull/model_io.h"

// Where a model's files lie, in each of the layouts that Paddle has used.
namespace scull::internal {

std::filesystem::path FindProgramFile(const std::filesystem::path& path);

TensorMap LoadParameters(const Program& program, const std::filesystem::path& program_file,
                         const LoadOptions& options);
void SaveParameters(const Model& model, const std::filesystem::path& program_file);

}  // namespace scull::internal
