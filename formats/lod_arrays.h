#pragma once

#include <string>
#include <string_view>

#include "scull/tensor.h"

// In files, the LoD of NAME is stored as arrays of its own: NAME.lod0, NAME.lod1 and so on.
namespace scull::internal {

// NAME for a key of the form NAME.lodN, and otherwise empty.
std::string_view OwnerOfLodKey(std::string_view key);

// Moves such arrays into their tensors. One whose owner is absent stays an array.
TensorMap AttachLods(TensorMap arrays);
TensorMap DetachLods(const TensorMap& tensors);

}  // namespace scull::internal
