#include "framework/halves.h"

#include <algorithm>
#include <bit>

namespace scull {
namespace {

constexpr uint32_t kSign = 0x8000'0000;
constexpr uint32_t kInfinity = 0x7f80'0000;
constexpr uint32_t kRebias = (127 - 15) << 23;  // From float16's exponent to float32's.

uint32_t Bits(float value) { return std::bit_cast<uint32_t>(value); }

// Without branches, the compiler vectorizes these functions for any processor.
uint32_t Select(bool condition, uint32_t yes, uint32_t no) {
  const uint32_t mask = -static_cast<uint32_t>(condition);
  return (yes & mask) | (no & ~mask);
}

uint32_t DropBits(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1)) >> count;
}

uint32_t FromFloat16(uint32_t half) {
  const auto magnitude = static_cast<int32_t>(half & 0x7fff);
  const uint32_t normal = (magnitude << 13) + Select(magnitude >= 0x7c00, 2 * kRebias, kRebias);
  return (half << 16 & kSign) |
         Select(magnitude < 0x400, Bits(static_cast<float>(magnitude) * 0x1p-24F), normal);
}

uint32_t ToFloat16(uint32_t bits) {
  const uint32_t magnitude = bits & ~kSign;
  // The last place of 0.5 is worth that of a subnormal.
  const uint32_t subnormal = Bits(std::bit_cast<float>(magnitude) + 0.5F) - Bits(0.5F);
  const uint32_t finite = Select(magnitude < Bits(0x1p-14F), subnormal, DropBits(magnitude - kRebias, 13));
  const uint32_t beyond = Select(magnitude > kInfinity, 0x7e00, 0x7c00);
  return (bits & kSign) >> 16 | Select(magnitude < Bits(0x1p16F), finite, beyond);
}

uint32_t FromBFloat16(uint32_t half) { return half << 16; }

uint32_t ToBFloat16(uint32_t bits) { return Select((bits & ~kSign) > kInfinity, 0x7fc0, DropBits(bits, 16)); }

template <uint32_t (*kWiden)(uint32_t), uint32_t (*kNarrow)(uint32_t)>
void Convert(const Tensor& from, Tensor& to, int64_t begin, int64_t end) {
  if (IsHalf(from.dtype())) {
    const auto* halves = reinterpret_cast<const uint16_t*>(from.bytes());
    std::transform(halves + begin, halves + end, to.data<float>() + begin,
                   [](uint16_t half) { return std::bit_cast<float>(kWiden(half)); });
  } else {
    std::transform(from.data<float>() + begin, from.data<float>() + end,
                   reinterpret_cast<uint16_t*>(to.bytes()) + begin,
                   [](float value) { return static_cast<uint16_t>(kNarrow(Bits(value))); });
  }
}

}  // namespace

void ConvertHalves(const Tensor& from, Tensor& to, int64_t begin, int64_t end) {
  const bool is_float16 = from.dtype() == DType::kFloat16 || to.dtype() == DType::kFloat16;
  (is_float16 ? Convert<FromFloat16, ToFloat16> : Convert<FromBFloat16, ToBFloat16>)(from, to, begin, end);
}

}  // namespace scull
