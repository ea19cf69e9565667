#include "scull/dtype.h"

#include <array>

#include "scull/error.h"

namespace scull {
namespace {

struct DTypeFacts {
  DType dtype;
  const char* name;
  size_t size;
};

// The common ones come first, as the search is linear.
constexpr auto kFacts = std::to_array<DTypeFacts>({
    {DType::kFloat32, "float32", 4},
    {DType::kInt64, "int64", 8},
    {DType::kInt32, "int32", 4},
    {DType::kFloat64, "float64", 8},
    {DType::kBool, "bool", 1},
    {DType::kUInt8, "uint8", 1},
    {DType::kInt8, "int8", 1},
    {DType::kInt16, "int16", 2},
    {DType::kFloat16, "float16", 2},
    {DType::kBFloat16, "bfloat16", 2},
    {DType::kUInt16, "uint16", 2},
    {DType::kUInt32, "uint32", 4},
    {DType::kUInt64, "uint64", 8},
    {DType::kComplex64, "complex64", 8},
    {DType::kComplex128, "complex128", 16},
    {DType::kUnknown, "unknown", 0},
});

const DTypeFacts& FactsOf(int64_t code) {
  for (const DTypeFacts& facts : kFacts) {
    if (static_cast<int64_t>(facts.dtype) == code) return facts;
  }
  Fail("{} is not the code of a supported dtype", code);
}

}  // namespace

DType DTypeFromCode(int64_t code) { return FactsOf(code).dtype; }

size_t SizeOf(DType dtype) { return FactsOf(static_cast<int64_t>(dtype)).size; }

bool IsFloat(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat64 || dtype == DType::kFloat16 ||
         dtype == DType::kBFloat16;
}

std::string ToString(DType dtype) { return FactsOf(static_cast<int64_t>(dtype)).name; }

}  // namespace scull
