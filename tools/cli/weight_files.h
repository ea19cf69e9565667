#pragma once

#include <filesystem>

#include "scull/tensor.h"

// Files of named tensors: safetensors and .npz.
namespace scull::cli {

// One to read is told by its content, and one to write by its extension.
bool IsWeightFile(const std::filesystem::path& path);
bool NamesWeightFile(const std::filesystem::path& path);

// These print what they wrote.
void WriteWeights(const TensorMap& weights, const std::filesystem::path& to);
void ConvertWeights(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace scull::cli
