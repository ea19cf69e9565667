#pragma once

#include <filesystem>

#include "scull/tensor.h"

// NumPy's files, and safetensors. Where a file has names, the LoD of NAME stands beside it as NAME.lod0,
// NAME.lod1 and so on.
namespace scull {

Tensor LoadNpy(const std::filesystem::path& path);
TensorMap LoadNpz(const std::filesystem::path& path);
// For a data set that may be larger than memory: large arrays stay in the file, which must not change
// meanwhile, or are unpacked to a temporary one. Their elements may be unaligned, so give them only to a
// Trainer or to Evaluate.
TensorMap MapNpz(const std::filesystem::path& path);
// The file's __metadata__ is checked, but not returned.
TensorMap LoadSafetensors(const std::filesystem::path& path);

// An .npy file has no room for a LoD, so a tensor that has one is an Error.
void SaveNpy(const Tensor& tensor, const std::filesystem::path& path);
void SaveNpz(const TensorMap& tensors, const std::filesystem::path& path);
void SaveSafetensors(const TensorMap& tensors, const std::filesystem::path& path);

}  // namespace scull
