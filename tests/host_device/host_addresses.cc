#include "tests/host_device/host_addresses.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "tests/host_device/device_memory.h"
#include "tests/host_device/runtime.h"

namespace host_device {
namespace {

// A library's own constants pass, as a kernel hands the text of a fault back without reading it.
bool IsHostAddress(char* address) {
  // Below it lies AddressSanitizer's shadow, and a size or a pair of them is likelier.
  constexpr uintptr_t kLowest = uintptr_t{1} << 45;
  constexpr uintptr_t kHighest = uintptr_t{1} << 48;
  const auto number = reinterpret_cast<uintptr_t>(address);
  if (number < kLowest || number >= kHighest || IsAmongDeviceAddresses(address) || IsPinned(address, 1))
    return false;
  unsigned char is_resident = 0;
  const bool is_mapped = mincore(address - number % getpagesize(), 1, &is_resident) == 0;
  Dl_info library{};
  return is_mapped && dladdr(address, &library) == 0;
}

}  // namespace
}  // namespace host_device

void scull::testing::SpoilHostAddresses(void* argument, size_t bytes) {
  for (size_t offset = 0; offset + sizeof(char*) <= bytes; offset += sizeof(char*)) {
    char* word = static_cast<char*>(argument) + offset;
    char* address = nullptr;
    std::memcpy(static_cast<void*>(&address), word, sizeof address);
    // Arm ignores the highest byte of an address.
    if (host_device::IsHostAddress(address)) word[6] = 0x40;
  }
}
