#pragma once

#include <cstdint>
#include <string>

namespace scull {

enum class Device : uint8_t { kCpu, kCuda };

inline std::string ToString(Device device) { return device == Device::kCpu ? "cpu" : "cuda"; }

}  // namespace scull
