#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "framework/elements.h"
#include "kernels/cuda/launch.h"

// Ops that only move bytes do so in the widest units that their sizes and addresses allow.
namespace scull::cuda {

struct alignas(16) Quad {
  uint64_t low;
  uint64_t high;
};

inline uint64_t AddressOf(const void* memory) { return reinterpret_cast<uintptr_t>(memory); }

// Calls visit(Unit{}) with the widest unit that divides each of the sizes and addresses
// that `bits` is the OR of.
template <typename Visitor>
void WithWidestUnit(uint64_t bits, const Visitor& visit) {
  switch (std::countr_zero(bits | sizeof(Quad))) {
    case 0: return visit(uint8_t{});
    case 1: return visit(uint16_t{});
    case 2: return visit(uint32_t{});
    case 3: return visit(uint64_t{});
    default: return visit(Quad{});
  }
}

// An element of 1, 2, 4 or 8 bytes, repeated over 8.
constexpr uint64_t PatternOf(const void* element, int64_t size) {
  if (size == 1) return *static_cast<const uint8_t*>(element) * uint64_t{0x0101010101010101};
  if (size == 2) return *static_cast<const uint16_t*>(element) * uint64_t{0x0001000100010001};
  if (size == 4) return *static_cast<const uint32_t*>(element) * uint64_t{0x0000000100000001};
  return *static_cast<const uint64_t*>(element);
}

// A unit whose first `bytes` bytes hold the pattern, and the rest zeros.
template <typename Unit>
constexpr Unit UnitOf(uint64_t pattern, int64_t bytes = sizeof(Unit)) {
  if constexpr (std::is_same_v<Unit, Quad>) {
    return {UnitOf<uint64_t>(pattern, bytes), UnitOf<uint64_t>(pattern, bytes - 8)};
  } else {
    if (bytes <= 0) return 0;
    return static_cast<Unit>(bytes >= 8 ? pattern : pattern & ((uint64_t{1} << 8 * bytes) - 1));
  }
}

// The pattern of a number in a dtype. Throws Error if it has no room there.
uint64_t PatternOfNumber(Number value, DType dtype);

void Fill(Stream& stream, const Tensor& tensor, uint64_t pattern);

// Row i of `to` becomes a copy of the row at rows[i], or zeros if that is null. `row_bits` is the OR of the
// addresses that the rows are counted from.
void GatherRows(Stream& stream, const std::byte* const* rows, uint64_t row_bits, int64_t count,
                int64_t row_bytes, std::byte* to);

}  // namespace scull::cuda
