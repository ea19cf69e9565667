#pragma once

#include <cstdint>
#include <string>

namespace scull {

enum class Device : uint8_t { kCpu, kCuda };

inline std::string ToString(Device device) { return device == Device::kCpu ? "cpu" : "cuda"; }

// Which GPU kCuda means in this process. Throws Error if another is already in use.
void UseGpu(int number);

}  // namespace scull
