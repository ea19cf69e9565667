#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "pd_utils.h"

// Copies for the caller to destroy.
namespace scull::paddle_c {

struct Declaration {
  std::string name;
  std::vector<int64_t> shape;
  PD_DataType type;
};

PD_Cstr* NewText(const std::string& text);
PD_OneDimArrayInt32* NewArray(const std::vector<int32_t>& numbers);
PD_OneDimArrayCstr* NewArray(const std::vector<std::string>& texts);
PD_TwoDimArraySize* NewArray(const std::vector<std::vector<size_t>>& rows);
PD_IOInfos* NewArray(const std::vector<Declaration>& declarations);

}  // namespace scull::paddle_c
