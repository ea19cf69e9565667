#include "operators/tensor/attribute_values.h"

#include <charconv>

namespace scull {
namespace {

template <typename T>
bool Parse(std::string_view text, T& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

Number ReadSpelledValue(const OpContext& ctx) {
  const std::string& text = ctx.String("str_value");
  if (text.empty()) return ctx.Float("value");
  // A double would lose the last digits of a large integer.
  if (int64_t whole = 0; Parse(text, whole) && whole != 0) return whole;
  double real = 0;
  SCULL_CHECK(Parse(text, real), "str_value must be a number, but is '{}'", text);
  return real;
}

Number ReadFillValue(const OpContext& ctx) {
  const Tensor* tensor = ctx.OptionalInput("ValueTensor");
  return tensor != nullptr ? ReadElement(*tensor, 0) : ReadSpelledValue(ctx);
}

void ListedValues::Store(DType dtype, std::byte* elements) const {
  for (int64_t i = 0; i < size(); ++i) {
    const Number value = floats.empty() ? static_cast<Number>(integers[i]) : floats[i];
    StoreNumber(value, dtype, elements + i * SizeOf(dtype));
  }
}

ListedValues ReadListedValues(const OpContext& ctx) {
  const ListedValues scalars{ctx.Ints("values"), ctx.Floats("values")};
  SCULL_CHECK(scalars.integers.empty() || scalars.floats.empty(), "values must not mix integers and floats");
  if (scalars.size() > 0) return scalars;
  switch (const DType dtype = DTypeFromCode(ctx.Int("dtype"))) {
    case DType::kBool: return {.integers = ctx.Ints("bool_values")};
    case DType::kInt32: return {.integers = ctx.Ints("int32_values")};
    case DType::kInt64: return {.integers = ctx.Ints("int64_values")};
    case DType::kFloat32: return {.floats = ctx.Floats("fp32_values")};
    case DType::kFloat64: return {.floats = ctx.Floats("fp64_values")};
    default: Fail("dtype must be bool, int32, int64, float32 or float64, but is {}", dtype);
  }
}

}  // namespace scull
