#include "tools/cli/check_op/op_call.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "framework/checked_op.h"
#include "framework/elements.h"
#include "framework/graph/program_types.h"
#include "framework/messages.h"
#include "framework/op_support.h"
#include "framework/registry.h"
#include "scull/tensor_io.h"
#include "tools/cli/check_op/stray_writes.h"
#include "tools/cli/flags.h"
#include "tools/cli/output.h"
#include "tools/cli/shape_flag.h"

namespace scull::cli {
namespace {

using internal::OpInfo;
using internal::SlotInfo;
using Types = std::vector<std::pair<std::string, TensorType>>;

Attribute::Element ParseElement(const std::string& text, AttrType type) {
  if (type == AttrType::kString || type == AttrType::kStrings) return text;
  const Json value = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_integer()) return value.get<int64_t>();
  if (value.is_number()) return value.get<double>();
  throw UsageError(Format("'{}' is not a number, true or false, as --attr needs here", text));
}

AttributeMap ChosenAttrs(const OpInfo& op) {
  AttributeMap attrs;
  const std::vector<std::string> settings = ValuesOf("attr");
  for (const std::string& given : settings) {
    const size_t equals = given.find('=');
    if (equals == std::string::npos) throw UsageError("--attr takes NAME=VALUE, such as strides=2,2");
    const std::string name = given.substr(0, equals);
    const std::string value = given.substr(equals + 1);
    const auto attr = std::ranges::find(op.attrs, name, &internal::AttrInfo::name);
    SCULL_CHECK(attr != op.attrs.end(), "{} has no attribute {}; see `scull ops {}`", op.type, name, op.type);
    std::vector<Attribute::Element> elements;
    for (const std::string& text : IsList(attr->type) ? SplitAtCommas(value) : std::vector{value})
      elements.push_back(ParseElement(text, attr->type));
    attrs.insert_or_assign(name,
                           Concerning("attribute " + name, [&] { return Attribute(attr->type, elements); }));
  }
  return attrs;
}

std::vector<std::string> ChosenOutputs(const OpInfo& op) {
  std::vector<std::string> outputs;
  const std::vector<std::string> fetches = ValuesOf("fetch");
  for (const std::string& value : fetches)
    std::ranges::copy(SplitAtCommas(value), std::back_inserter(outputs));
  if (outputs.empty()) std::ranges::transform(op.outputs, std::back_inserter(outputs), &SlotInfo::name);
  return outputs;
}

// A key is a slot's name, or for a list that name with .0, .1 and so on.
TensorSlots ReadInputs(const OpInfo& op) {
  TensorMap given;
  const std::vector<std::string> paths = ValuesOf("feed");
  for (const std::string& path : paths) {
    for (auto& [key, tensor] : LoadNpz(path)) given[key] = std::move(tensor);
  }
  TensorSlots inputs;
  const auto take = [&](const std::string& slot, const std::string& key) {
    const auto entry = given.extract(key);
    if (entry) inputs[slot].push_back(entry.mapped());
    return !entry.empty();
  };
  for (const SlotInfo& slot : op.inputs) {
    if (take(slot.name, slot.name)) continue;
    for (int index = 0; take(slot.name, Format("{}.{}", slot.name, index));) ++index;
  }
  SCULL_CHECK(given.empty(), "the key '{}' names no input of {}; see `scull ops {}`", given.begin()->first,
              op.type, op.type);
  return inputs;
}

std::set<DType> DTypesOf(const OpInfo& op) {
  std::set<DType> dtypes;
  const std::vector<std::string> names = internal::FindSupport(op).dtypes;
  if (std::ranges::count(names, "any") > 0) return {DType::kInt64, DType::kFloat32, DType::kFloat64};
  using enum DType;
  for (const DType dtype : {kBool, kInt8, kUInt8, kInt16, kInt32, kInt64, kFloat32, kFloat64}) {
    if (std::ranges::count(names, ToString(dtype)) > 0) dtypes.insert(dtype);
  }
  SCULL_CHECK(!dtypes.empty(), "{} has no CPU kernel for real numbers", op.type);
  return dtypes;
}

// The types of the inputs to draw, for each call.
std::vector<Types> TypesToTry(const OpInfo& op, DType dtype) {
  if (IsGiven("shape")) {
    Types types;
    for (const auto& [slot, shape] : ChosenShapes()) types.emplace_back(slot, TensorType{dtype, shape});
    return {types};
  }
  const std::vector<TensorType> common{
      {.shape = {7}},       {.shape = {5, 5}},       {.shape = {5, 3}, .lod = {{0, 2, 2, 5}}},
      {.shape = {2, 3, 5}}, {.shape = {2, 3, 5, 7}}, {.shape = {2, 3, 2, 3, 5}}};
  std::vector<Types> tries;
  for (const TensorType& type : common) {
    Types& types = tries.emplace_back();
    for (const SlotInfo& slot : op.inputs) {
      if (!slot.Has(kOptional))
        types.insert(types.end(), slot.Has(kList) ? 2 : 1, {slot.name, {dtype, type.shape, type.lod}});
    }
  }
  return tries;
}

bool IsFinite(const Tensor& tensor) {
  for (int64_t i = 0; IsFloat(tensor.dtype()) && i < tensor.size(); ++i) {
    if (!std::isfinite(ReadElement(tensor, i))) return false;
  }
  return true;
}

OpCall WithRandomInputs(OpCall call, const Types& types, std::mt19937_64& random, bool is_positive = false) {
  for (const auto& [slot, type] : types) call.inputs[slot].push_back(RandomTensor(type, random, is_positive));
  return call;
}

void CheckIsAccepted(const OpCall& call) {
  internal::NamedCall named = call.Named();
  BindAndInfer(named.op, named.inputs);
}

enum class Outcome : uint8_t { kUsable, kNotFinite, kThrows };

Outcome Try(const OpCall& call) {
  try {
    if (!FindStrayWrites(call).empty()) return Outcome::kUsable;  // To show that fault, but not safe to run.
    Eager eager({.reference_kernels = true});
    return std::ranges::all_of(call.RunOn(eager), IsFinite) ? Outcome::kUsable : Outcome::kNotFinite;
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error&) {
    return Outcome::kThrows;
  }
}

// Adds the calls that the op accepts. A kernel may refuse random elements, such as indices, but if it runs
// none of the calls, that is for the checks to report.
void AddCalls(const OpCall& base, const std::vector<Types>& tries, std::mt19937_64& random,
              std::vector<OpCall>& calls, std::string& last_refusal) {
  std::vector<OpCall> running;
  std::vector<OpCall> throwing;
  for (const Types& types : tries) {
    OpCall call = WithRandomInputs(base, types, random);
    try {
      CheckIsAccepted(call);
    } catch (const Error& error) {
      last_refusal = error.what();
      continue;
    }
    Outcome outcome = Try(call);
    if (outcome != Outcome::kUsable) {  // A logarithm or a division may want positive inputs.
      call = WithRandomInputs(base, types, random, /*is_positive=*/true);
      outcome = Try(call);
    }
    (outcome == Outcome::kThrows ? throwing : running).push_back(std::move(call));
  }
  std::ranges::move(running.empty() ? throwing : running, std::back_inserter(calls));
}

}  // namespace

internal::BoundOp BindAndInfer(const Op& op, TensorMap& tensors) {
  const auto find = [&](const std::string* name) { return name == nullptr ? nullptr : &tensors[*name]; };
  internal::BoundOp bound(internal::CheckOp(op).Map(find));
  if (bound.info->infer_shape != nullptr) {
    bound.InferAtRunTime(/*input_types_changed=*/true);
  } else {
    Block block = internal::ProgramOf({op.type, op.inputs}, tensors).blocks[0];
    internal::DeclareOutputs(op, block);
  }
  return bound;
}

Tensor RandomTensor(const TensorType& type, std::mt19937_64& random, bool is_positive) {
  Tensor tensor = Tensor::Uninitialized(type);
  std::uniform_real_distribution<double> magnitude(0.1, 0.9);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const bool coin = random() % 2 == 0;
    double value = coin || is_positive ? 1 : 0;
    if (IsFloat(type.dtype)) value = coin || is_positive ? magnitude(random) : -magnitude(random);
    StoreNumber(value, type.dtype, tensor.bytes() + i * SizeOf(type.dtype));
  }
  return tensor;
}

std::vector<OpCall> ChosenCalls(const std::string& type, std::mt19937_64& random) {
  const OpInfo& op = internal::GetOp(type);
  const OpCall base{type, ReadInputs(op), ChosenAttrs(op), ChosenOutputs(op)};
  if (IsGiven("feed") && !IsGiven("shape")) {
    Concerning(type, [&] { CheckIsAccepted(base); });
    return {base};
  }
  std::vector<OpCall> calls;
  std::string refusal;
  for (const DType dtype : DTypesOf(op)) AddCalls(base, TypesToTry(op, dtype), random, calls, refusal);
  SCULL_CHECK(!calls.empty(), "{} refuses {}. The last refusal was: {}", type,
              IsGiven("shape") ? "these shapes" : "all common inputs, so give it --shape, --feed or --attr",
              refusal);
  return calls;
}

std::string ToString(const OpCall& call) {
  std::vector<std::string> parts;
  for (const auto& [slot, tensors] : call.inputs) {
    for (const Tensor& tensor : tensors) parts.push_back(Format("{} {}", slot, tensor.type()));
  }
  return parts.empty() ? "no inputs" : Join(parts, "; ");
}

}  // namespace scull::cli
