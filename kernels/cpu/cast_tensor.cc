#include "kernels/cpu/cast_tensor.h"
#include "kernels/narrowing.h"

#include <limits>

#include "framework/elements.h"
#include "framework/halves.h"
#include "kernels/cpu/copy_tensor.h"

namespace scull::cpu {
namespace {

// Calls visit(T{}) if the dtype is one of those that are worth a loop of their own, and tells whether it is.
template <typename Visitor>
bool VisitCommon(DType dtype, const Visitor& visit) {
  const auto any_of = [&]<typename... Types>(Types... zeros) {
    return ((dtype == DTypeOf<Types>() && (visit(zeros), true)) || ...);
  };
  return any_of(float{}, double{}, bool{}, uint8_t{}, int8_t{}, int16_t{}, int32_t{}, int64_t{});
}

// Going through a type that holds every value takes a loop for each dtype, and not for each pair.
template <typename Wide>
void CastThrough(const Tensor& from, Tensor& to, const Part& part) {
  std::array<Wide, 512> strip;
  for (int64_t begin = part.begin; begin < part.end; begin += std::ssize(strip)) {
    const int64_t count = std::min(std::ssize(strip), part.end - begin);
    // A file may hold any byte for a bool.
    const auto read = [&]<typename T>(T) {
      const auto* values =
          reinterpret_cast<const std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>*>(from.bytes()) +
          begin;
      for (int64_t i = 0; i < count; ++i) strip[i] = static_cast<Wide>(static_cast<T>(values[i]));
    };
    const auto write = [&]<typename T>(T) {
      std::transform(strip.begin(), strip.begin() + count, to.data<T>() + begin,
                     [](Wide value) { return Narrow<T>(value); });
    };
    if (!VisitCommon(from.dtype(), read)) {
      for (int64_t i = 0; i < count; ++i) strip[i] = Narrow<Wide>(ReadElement(from, begin + i));
    }
    if (!VisitCommon(to.dtype(), write)) {
      for (int64_t i = 0; i < count; ++i)
        StoreNumber(strip[i], to.dtype(), to.bytes() + (begin + i) * SizeOf(to.dtype()));
    }
  }
}

void CastHalves(const Tensor& from, Tensor& to, const Part& part) {
  ConvertHalves(from, to, part.begin, part.end);
}

}  // namespace

void CastTensor(CpuContext& cpu, const Tensor& from, Tensor& to) {
  if (from.dtype() == to.dtype()) return CopyTensor(cpu, from, to);
  SCULL_CHECK(from.dtype() != DType::kUInt64, "a cast from uint64 is not supported");
  auto cast = IsFloat(from.dtype()) ? CastThrough<double> : CastThrough<int64_t>;
  if (IsHalf(from.dtype()) ? to.dtype() == DType::kFloat32
                           : from.dtype() == DType::kFloat32 && IsHalf(to.dtype()))
    cast = CastHalves;
  cpu.ParallelFor(to.size(), GrainForBytes(sizeof(double)), [&](const Part& part) { cast(from, to, part); });
}

}  // namespace scull::cpu
