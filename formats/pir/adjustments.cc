#include "formats/pir/adjustments.h"

#include <bit>

#include "framework/compose.h"

namespace scull::internal::pir {
namespace {

void NoteInputDType(Emitter& out, PendingOp& op) {
  op.attrs.emplace("in_dtype", Code(Only(op.inputs, "X").type.dtype));
  out.Emit(std::move(op));
}

// A number that a float attribute would round becomes a tensor, here and in Scale.
void Power(Emitter& out, PendingOp& op) {
  const double exponent = Real(op.Attr("factor"));
  if (Only(op.inputs, "X").type.dtype != DType::kFloat64 || FitsFloat32(exponent))
    return out.Emit(std::move(op));
  out.Expand(std::move(op), [=](Builder& b) {
    b.Set("Out", Apply("elementwise_pow", b["X"], Scalar(b, exponent, DType::kFloat64)));
  });
}

void Scale(Emitter& out, PendingOp& op) {
  const Attribute bias = op.Attr("bias");
  if (!IsWide(Only(op.inputs, "X").type.dtype) || FitsFloat32(Real(bias))) return out.Emit(std::move(op));
  op.attrs.erase("bias");
  out.Expand(std::move(op), [&](Builder& b) {
    const auto* whole = std::get_if<int64_t>(bias.elements().data());
    const Value addend =
        Scalar(b, whole != nullptr ? static_cast<Number>(*whole) : Real(bias), b["X"].dtype());
    b.Set("Out", b.Bool("bias_after_scale") ? b.CallAlike("scale") + addend
                                            : b.CallAlike("scale", {{"X", b["X"] + addend}}));
  });
}

void Sum(Emitter& out, PendingOp& op) {
  op.attrs.erase("out_dtype");
  const DType dtype = Only(op.outputs, "Out").type.dtype;
  op.inputs["X"] = {&out.Cast(Only(op.inputs, "X"), dtype)};
  if (!IsFloat(dtype) && dtype != DType::kComplex64 && dtype != DType::kComplex128)
    op.attrs.merge(AttributeMap{{"in_dtype", Code(dtype)}, {"out_dtype", Code(dtype)}});
  out.Emit(std::move(op));
}

// Paddle 2.6 counts the sections in the attribute, even if tensors give their sizes.
void Sections(Emitter& out, PendingOp& op) {
  op.attrs.emplace("sections", std::vector(op.outputs["Out"].size(), -1));
  out.Emit(std::move(op));
}

// Paddle 2.6 has 32 bits for a constant bound, and wants a flag for each axis.
void Slice(Emitter& out, PendingOp& op) {
  const size_t axes = op.Attr("axes").elements().size();
  int flag = 1;
  for (auto setting = op.settings.begin(); setting != op.settings.end();) {
    const std::optional<Elements> elements = ConstantElements(setting->second);
    std::vector<int64_t> bounds(elements ? 0 : axes, -1);
    for (const Attribute::Element& bound : elements.value_or(Elements()))
      bounds.push_back(std::clamp<int64_t>(Int({AttrType::kLong, {bound}}), INT32_MIN, INT32_MAX));
    if (!elements) flag = -1;
    op.attrs.emplace(setting->first, bounds);
    setting = elements ? op.settings.erase(setting) : std::next(setting);
  }
  op.attrs.emplace("infer_flags", std::vector(axes, flag));
  out.Emit(std::move(op));
}

void SetValue(Emitter& out, PendingOp& op) {
  const DType dtype = Only(op.inputs, "Input").type.dtype;
  op.attrs.emplace("dtype", Code(dtype));
  if (op.inputs.contains("ValueTensor"))
    op.inputs["ValueTensor"] = {&out.Cast(Only(op.inputs, "ValueTensor"), dtype)};
  out.Emit(std::move(op));
}

void Interpolate(Emitter& out, PendingOp& op) {
  for (const char* slot : {"OutSize", "SizeTensor"}) {
    for (Symbol*& size : op.inputs[slot]) size = &out.Cast(*size, DType::kInt32);
  }
  for (Symbol*& scale : op.inputs["Scale"]) scale = &out.Cast(*scale, DType::kFloat32);
  out.Emit(std::move(op));
}

// Paddle 3 goes by qmax, whatever bit_length says.
void Quantize(Emitter& out, PendingOp& op) {
  if (op.attrs.contains("qmax")) {
    const auto levels = static_cast<uint64_t>(Int(op.Attr("qmax"))) + 1;
    SCULL_CHECK(std::has_single_bit(levels), "qmax = {}", op.Attr("qmax"));
    op.attrs.insert_or_assign("bit_length", static_cast<int>(std::bit_width(levels)));
    op.attrs.erase("qmax");
  }
  out.Emit(std::move(op));
}

void SequenceMask(Emitter& out, PendingOp& op) {
  if (!op.FoldNumber("maxlen"))
    op.settings["maxlen"] = {&out.Cast(Only(op.settings, "maxlen"), DType::kInt32)};
  out.Emit(std::move(op));
}

}  // namespace

Adjustment FindAdjustment(std::string_view name) {
  static const std::unordered_map<std::string_view, Adjustment> adjustments{
      {"full", Fill},
      {"full_with_tensor", Fill},
      {"empty", Fill},
      {"full_batch_size_like", Fill},
      {"full_like", FillLike},
      {"full_int_array", ListValues},
      {"assign_value", ListValues},
      {"arange", Range},
      {"cast", NoteInputDType},
      {"pow", Power},
      {"scale", Scale},
      {"sum", Sum},
      {"split", Sections},
      {"slice", Slice},
      {"strided_slice", Slice},
      {"set_value", SetValue},
      {"set_value_with_tensor", SetValue},
      {"quantize_linear", Quantize},
      {"dequantize_linear", Quantize},
      {"sequence_mask", SequenceMask}};
  if (name.ends_with("_interp")) return Interpolate;
  const auto found = adjustments.find(name);
  return found == adjustments.end() ? nullptr : found->second;
}

}  // namespace scull::internal::pir
