#include "formats/pir/adjustments.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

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

// Emits an op that gives `dtype`, and a cast if its result is declared as another.
void EmitAs(Emitter& out, PendingOp& op, DType dtype) {
  Symbol& result = Only(op.outputs, "Out");
  if (result.type.dtype == dtype) return out.Emit(std::move(op));
  out.Assign(out.Cast(out.Compute(std::move(op), {dtype, result.type.shape}), result.type.dtype), result);
}

}  // namespace

void Fill(Emitter& out, PendingOp& op) {
  const DType dtype = DTypeFromCode(Int(op.Attr("dtype")));
  if (!op.FoldNumber("value")) {
    op.inputs["ValueTensor"] = {&out.Cast(Only(op.settings, "value"), dtype)};
    op.settings.erase("value");
    return out.Emit(std::move(op));
  }
  const Element value = AsElementOf(dtype, op.Attr("value"));
  op.attrs.emplace("str_value", Spell(value));
  if (!op.inputs.empty() || !op.settings.empty()) return out.Emit(std::move(op));
  const int64_t count = Only(op.outputs, "Out").type.shape.Count();
  const bool is_exact = dtype != DType::kFloat16 && dtype != DType::kBFloat16;
  const bool folds = is_exact && count >= 0 && count <= kMostFoldedElements;
  out.Defer(std::move(op), folds ? std::optional(Elements(count, value)) : std::nullopt);
}

void FillLike(Emitter& out, PendingOp& op) {
  const DType dtype = Only(op.outputs, "Out").type.dtype;
  op.attrs.insert_or_assign("dtype", Code(dtype));
  if (op.FoldNumber("value") && FitsFloat32(AsElementOf(dtype, op.Attr("value"))))
    return out.Emit(std::move(op));
  op.type = "fill_constant";
  Symbol& x = Only(op.inputs, "X");
  op.settings["shape"] = {&out.Compute({"shape", {{"Input", {&x}}}}, {DType::kInt32, {x.type.shape.rank()}})};
  op.inputs.clear();
  Fill(out, op);
}

void ListValues(Emitter& out, PendingOp& op) {
  const DType dtype = DTypeFromCode(Int(op.Attr("dtype")));
  Elements values;
  for (const Element& value : op.Attr("values").elements())
    values.push_back(AsElementOf(dtype, {AttrType::kScalar, {value}}));
  DType listed = IsFloat(dtype) ? DType::kFloat32 : DType::kInt32;
  if (IsWide(dtype) || dtype == DType::kBool) listed = dtype;
  const std::string prefix = IsFloat(listed) ? Format("fp{}", 8 * SizeOf(listed)) : ToString(listed);
  op.attrs.erase("values");
  op.attrs.emplace(prefix + "_values", Attribute(AttrType::kScalars, values));
  op.attrs.emplace("shape", std::vector{std::ssize(values)});
  op.attrs.insert_or_assign("dtype", Code(listed));
  if (listed != dtype) return EmitAs(out, op, listed);
  out.Defer(std::move(op), std::ssize(values) <= kMostFoldedElements ? std::optional(values) : std::nullopt);
}

// The bounds may have other dtypes than the result.
void Range(Emitter& out, PendingOp& op) {
  DType dtype = Only(op.outputs, "Out").type.dtype;
  const auto bounds = {"Start", "End", "Step"};
  const auto dtype_of = [&](const char* slot) { return Only(op.inputs, slot).type.dtype; };
  if (SizeOf(dtype) < sizeof(float) || std::ranges::count(bounds, dtype, dtype_of) < std::ssize(bounds))
    dtype = std::ranges::any_of(bounds, IsFloat, dtype_of) ? DType::kFloat64 : DType::kInt64;
  for (const char* slot : bounds) op.inputs[slot].assign(1, &out.Cast(Only(op.inputs, slot), dtype));
  EmitAs(out, op, dtype);
}

}  // namespace scull::internal::pir
