#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "formats/array_mapper.h"
#include "formats/files.h"
#include "scull/tensor.h"

// An .npz file as NumPy sees it: arrays by key, with no notion of a LoD.
namespace scull::internal {

// Arrays that are not wanted are not even decoded, so they may be of any kind. With a mapper, large arrays
// stay on disk, except for the offsets of LoDs.
TensorMap ReadNpzArrays(const std::filesystem::path& path,
                        const std::function<bool(const std::string& key)>& wanted,
                        ArrayMapper* mapper = nullptr);
void WriteNpzArrays(const TensorMap& arrays, const std::filesystem::path& path,
                    Survives survives = Survives::kKill);

}  // namespace scull::internal
