#include "formats/pir/constant_bridges.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "formats/pir/drafts.h"
#include "scull/error.h"

namespace scull::internal::pir {
namespace {

using Element = Attribute::Element;

// Longer constants are no attributes.
constexpr int64_t kMostFoldedElements = 64;

Element AsElementOf(DType dtype, const Attribute& number) {
  const double value = Real(number);
  if (dtype == DType::kBool) return int64_t{value != 0};
  if (dtype == DType::kFloat32) return double{static_cast<float>(value)};
  if (IsFloat(dtype) || std::isnan(value)) return value;
  if (std::holds_alternative<int64_t>(number.elements()[0])) return number.elements()[0];
  if (value >= 0x1p63) return std::numeric_limits<int64_t>::max();
  return static_cast<int64_t>(std::max(value, -0x1p63));
}

std::string Spell(const Element& number) {
  if (const auto* integer = std::get_if<int64_t>(&number)) return std::to_string(*integer);
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), std::get<double>(number)).ptr};
}

}  // namespace

void Fill(Emitter& out, Draft& op) {
  const DType dtype = DTypeFromCode(Int(Attr(op, "dtype")));
  if (!FoldNumber(op, "value")) {
    op.inputs["ValueTensor"] = {&out.Cast(Only(op.settings, "value"), dtype)};
    op.settings.erase("value");
    return out.Emit(op);
  }
  const Element value = AsElementOf(dtype, Attr(op, "value"));
  op.attrs.emplace("str_value", Spell(value));
  if (!op.inputs.empty() || !op.settings.empty()) return out.Emit(op);
  const int64_t count = Only(op.outputs, "Out").type.shape.Count();
  const bool is_exact = dtype != DType::kFloat16 && dtype != DType::kBFloat16;
  const bool folds = is_exact && count >= 0 && count <= kMostFoldedElements;
  out.Defer(op, folds ? std::optional(Elements(count, value)) : std::nullopt);
}

void FillLike(Emitter& out, Draft& op) {
  const DType dtype = Only(op.outputs, "Out").type.dtype;
  op.attrs.insert_or_assign("dtype", Code(dtype));
  if (FoldNumber(op, "value") && FitsFloat32(AsElementOf(dtype, Attr(op, "value")))) return out.Emit(op);
  op.type = "fill_constant";
  op.settings["shape"] = {&ShapeOf(out, Only(op.inputs, "X"))};
  op.inputs.clear();
  Fill(out, op);
}

void ListValues(Emitter& out, Draft& op) {
  const DType dtype = DTypeFromCode(Int(Attr(op, "dtype")));
  Elements values;
  for (const Element& value : Attr(op, "values").elements())
    values.push_back(AsElementOf(dtype, {AttrType::kScalar, {value}}));
  DType listed = IsFloat(dtype) ? DType::kFloat32 : DType::kInt32;
  if (IsWide(dtype) || dtype == DType::kBool) listed = dtype;
  const std::string prefix = IsFloat(listed) ? Format("fp{}", 8 * SizeOf(listed)) : ToString(listed);
  op.attrs.erase("values");
  op.attrs.emplace(prefix + "_values", Attribute(AttrType::kScalars, values));
  op.attrs.emplace("shape", std::vector{std::ssize(values)});
  op.attrs.insert_or_assign("dtype", Code(listed));
  if (listed != dtype) return EmitAs(out, op, listed);
  out.Defer(op, std::ssize(values) <= kMostFoldedElements ? std::optional(values) : std::nullopt);
}

// The bounds may have other dtypes than the result.
void Range(Emitter& out, Draft& op) {
  DType dtype = Only(op.outputs, "Out").type.dtype;
  const auto bounds = {"Start", "End", "Step"};
  const auto dtype_of = [&](const char* slot) { return Only(op.inputs, slot).type.dtype; };
  if (SizeOf(dtype) < sizeof(float) || std::ranges::count(bounds, dtype, dtype_of) < std::ssize(bounds))
    dtype = std::ranges::any_of(bounds, IsFloat, dtype_of) ? DType::kFloat64 : DType::kInt64;
  for (const char* slot : bounds) op.inputs[slot].assign(1, &out.Cast(Only(op.inputs, slot), dtype));
  EmitAs(out, op, dtype);
}

Symbol& Constant(Emitter& out, const Attribute& value, DType dtype) {
  Symbol& constant = out.Temporary({dtype});
  Draft op{"fill_constant",
           {},
           {{"Out", {&constant}}},
           {{"shape", std::vector<int>()}, {"dtype", Code(dtype)}, {"value", value}}};
  Fill(out, op);
  return constant;
}

}  // namespace scull::internal::pir
