#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

namespace scull {

// Element types, numbered as in Paddle's files.
enum class DType : int8_t {
  kUnknown = -1,
  kBool = 0,
  kInt16 = 1,
  kInt32 = 2,
  kInt64 = 3,
  kFloat16 = 4,
  kFloat32 = 5,
  kFloat64 = 6,
  kUInt8 = 20,
  kInt8 = 21,
  kBFloat16 = 22,
  kComplex64 = 23,
  kComplex128 = 24,
  kUInt16 = 36,
  kUInt32 = 37,
  kUInt64 = 38,
};

// Throws Error for a number that names none of the above.
DType DTypeFromCode(int64_t code);
size_t SizeOf(DType dtype);
bool IsFloat(DType dtype);
// NumPy's name, such as "float32".
std::string ToString(DType dtype);

template <typename T>
consteval DType DTypeOf() {
  if (std::is_same_v<T, bool>) return DType::kBool;
  if (std::is_same_v<T, int8_t>) return DType::kInt8;
  if (std::is_same_v<T, int16_t>) return DType::kInt16;
  if (std::is_same_v<T, int32_t>) return DType::kInt32;
  if (std::is_same_v<T, int64_t>) return DType::kInt64;
  if (std::is_same_v<T, uint8_t>) return DType::kUInt8;
  if (std::is_same_v<T, uint16_t>) return DType::kUInt16;
  if (std::is_same_v<T, uint32_t>) return DType::kUInt32;
  if (std::is_same_v<T, uint64_t>) return DType::kUInt64;
  if (std::is_same_v<T, float>) return DType::kFloat32;
  if (std::is_same_v<T, double>) return DType::kFloat64;
  throw "this C++ type has no dtype";
}

}  // namespace scull
