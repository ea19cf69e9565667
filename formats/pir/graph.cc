#include "formats/pir/graph.h"

#include <algorithm>
#include <limits>

#include "formats/file_kind.h"
#include "formats/json.h"
#include "framework/limits.h"
#include "framework/messages.h"

namespace scull::internal::pir {
namespace {

using Element = Attribute::Element;

constexpr auto kDialects = std::to_array<std::string_view>({"builtin", "pd_op", "cf"});

constexpr auto kHousekeeping =
    std::to_array<std::string_view>({"struct_name", "place", "stop_gradient", "persistable", "trainable",
                                     "op_callstack", "op_namescope", "op_role", "op_device", "chunk_id",
                                     "origin_id", "use_cudnn", "use_mkldnn", "use_onednn", "force_backend"});

constexpr auto kElementTypes = std::to_array<std::pair<std::string_view, DType>>({
    {"0.t_f32", DType::kFloat32},
    {"0.t_i64", DType::kInt64},
    {"0.t_i32", DType::kInt32},
    {"0.t_f64", DType::kFloat64},
    {"0.t_bool", DType::kBool},
    {"0.t_ui8", DType::kUInt8},
    {"0.t_i8", DType::kInt8},
    {"0.t_i16", DType::kInt16},
    {"0.t_f16", DType::kFloat16},
    {"0.t_bf16", DType::kBFloat16},
    {"0.t_c64", DType::kComplex64},
    {"0.t_c128", DType::kComplex128},
});

std::string_view KindOf(const Json& json) { return json["#"].Text(); }

TensorType ParseType(const Json& json) {
  const bool is_array = KindOf(json) == "1.t_dense_tensor_array";
  if (KindOf(json) != "0.t_dtensor" && !is_array) return {};
  const Json& fields = json["D"];
  TensorType type;
  for (const auto& [kind, dtype] : kElementTypes) {
    if (kind == KindOf(fields.Item(0))) type.dtype = dtype;
  }
  if (is_array) return {type.dtype, {kUnknownSize}, {}, true};
  fields.Item(1).ForEachItem(
      [&](const Json& size) { type.shape.Append(std::max(size.Int(), kUnknownSize)); });
  return type;
}

Value ParseValue(const Json& json, std::string_view id_key) {
  const Json& type = json["TT"];
  Value value{json[id_key].Int(), KindOf(type) == "0.t_vec"};
  if (value.is_list) {
    type["D"].ForEachItem([&](const Json& entry) { value.types.push_back(ParseType(entry)); });
  } else {
    value.types.push_back(ParseType(type));
  }
  return value;
}

Element ParseDType(std::string_view name) {
  if (name.starts_with("Undefined")) return static_cast<int64_t>(DType::kUnknown);
  for (const auto& [kind, dtype] : kElementTypes) {
    if (ToString(dtype) == name) return static_cast<int64_t>(dtype);
  }
  return std::string(name);
}

double ParseReal(const Json& json) {
  if (!json.Has("VD")) return json["D"].Real();
  const std::string_view name = json["VD"].Text();
  if (name == "NaN") return std::numeric_limits<double>::quiet_NaN();
  SCULL_CHECK(name == "INF" || name == "-INF", "'{}' is not a number", name);
  return (name == "INF" ? 1 : -1) * std::numeric_limits<double>::infinity();
}

// One of a kind that no op here takes becomes the kind's name, which serves for messages.
Element ParseElement(const Json& json) {
  const std::string_view kind = KindOf(json);
  if (kind == "0.a_bool") return json["D"].Bool();
  if (kind == "0.a_i32" || kind == "0.a_i64" || kind == "0.a_index") return json["D"].Int();
  if (kind == "0.a_f32" || kind == "0.a_f64") return ParseReal(json);
  if (kind == "0.a_str") return std::string(json["D"].Text());
  if (kind == "1.a_dtype") return ParseDType(json["D"].Text());
  if (kind == "1.a_scalar") {
    const Json& number = json["D"].Item(1);
    return number.value.is_int64() ? Element(number.Int()) : Element(number.Real());
  }
  return std::string(kind);
}

Attribute ParseAttribute(const Json& json) {
  const std::string_view kind = KindOf(json);
  const bool is_list = kind == "0.a_array" || kind == "1.a_intarray";
  if (!is_list) {
    const Element element = ParseElement(json);
    return {std::holds_alternative<std::string>(element) ? AttrType::kString : AttrType::kScalar, {element}};
  }
  std::vector<Element> elements;
  json["D"].ForEachItem(
      [&](const Json& item) { elements.push_back(kind == "0.a_array" ? ParseElement(item) : item.Int()); });
  const bool is_text = !elements.empty() && std::holds_alternative<std::string>(elements[0]);
  return {is_text ? AttrType::kStrings : AttrType::kScalars, std::move(elements)};
}

Operation ParseParameter(const Json& json) {
  const bool has_flags = json.Has("OA");  // persistable, stop_gradient and trainable.
  return {.name = "builtin.parameter",
          .results = {ParseValue(json["O"], "%")},
          .attrs = {{"name", std::string(json["A"].Item(3).Text())}},
          .regions = {},
          .is_stored = !has_flags || json["OA"].Item(0).Bool(),
          .is_frozen = has_flags && json["OA"].Item(1).Bool(),
          .is_trainable = has_flags && !json["OA"].Item(1).Bool()};
}

// A flag that an op has for each of its results. Files that are not `trainable` have none.
std::vector<bool> ResultFlags(const Json& op, std::string_view name) {
  std::vector<bool> values;
  if (!op.Has("OA")) return values;
  op["OA"].ForEachItem([&](const Json& flag) {
    if (flag["N"].Text() == name)
      flag["AT"]["D"].ForEachItem([&](const Json& value) { values.push_back(value["D"].Bool()); });
  });
  return values;
}

std::string FullName(std::string_view name) {
  for (size_t number = 0; number < kDialects.size(); ++number) {
    if (name.size() > 1 && name[0] == static_cast<char>('0' + number) && name[1] == '.')
      return std::string(kDialects[number]).append(name, 1);
  }
  return std::string(name);
}

// Of the file so far. The translation counts again, as it may make several ops of one.
struct Counts {
  size_t blocks = 0;
  size_t ops = 0;
  size_t variables = 0;
};

Region ParseRegion(const Json& json, Counts& counts);

Operation ParseOperation(const Json& json, Counts& counts) {
  if (KindOf(json) == "p") return ParseParameter(json);
  Operation op;
  op.name = FullName(KindOf(json));
  json["I"].ForEachItem([&](const Json& operand) { op.operands.push_back(operand["%"].Int()); });
  json["O"].ForEachItem([&](const Json& result) { op.results.push_back(ParseValue(result, "%")); });
  json["A"].ForEachItem([&](const Json& attr) {
    const std::string_view name = attr["N"].Text();
    if (std::ranges::count(kHousekeeping, name) == 0) op.attrs.emplace(name, ParseAttribute(attr["AT"]));
  });
  if (json.Has("regions"))
    json["regions"].ForEachItem(
        [&](const Json& region) { op.regions.push_back(ParseRegion(region, counts)); });
  if (op.name == "pd_op.data") {
    const std::vector<bool> persistable = ResultFlags(json, "persistable");
    op.is_stored = op.is_frozen = !persistable.empty() && persistable[0];
  }
  const std::vector<bool> stops = ResultFlags(json, "stop_gradient");
  for (size_t i = 0; i < std::min(stops.size(), op.results.size()); ++i)
    op.results[i].stops_gradient = stops[i];
  return op;
}

Region ParseRegion(const Json& json, Counts& counts) {
  CheckLimit(++counts.blocks, kMostBlocks, "blocks");
  Region region;
  int count = 0;
  json["blocks"].ForEachItem([&](const Json& block) {
    SCULL_CHECK(++count == 1, "a region of several blocks is not supported");
    block["args"].ForEachItem(
        [&](const Json& argument) { region.arguments.push_back(ParseValue(argument, "#")); });
    CheckLimit(counts.ops += block["ops"].Items().size(), kMostOps, "ops");
    region.ops.reserve(block["ops"].Items().size());
    block["ops"].ForEachItem([&](const Json& op) {
      region.ops.push_back(Concerning([&] { return Format("op {} of the file", region.ops.size()); },
                                      [&] { return ParseOperation(op, counts); }));
      for (const Value& result : region.ops.back().results)
        CheckLimit(counts.variables += result.types.size(), kMostVariables, "variables");
    });
  });
  return region;
}

}  // namespace

Graph ParseGraph(const std::string& json) {
  simdjson::dom::parser parser;
  const Json root = Json::Parse(
      std::string_view(json).substr(json.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0), parser);
  SCULL_CHECK(root.Has("base_code") && root["base_code"]["magic"].Text() == "pir",
              "this JSON is not a Paddle program, whose \"base_code\" has the \"magic\" \"pir\"");
  Counts counts;
  // Version 1 came with Paddle 3.0, and each minor release since has added one.
  const Json header = root["base_code"];
  const int64_t minor = header.Has("version") ? std::clamp<int64_t>(header["version"].Int(), 1, 1000) - 1 : 0;
  return {ParseRegion(root["program"]["regions"].Item(0), counts), 3'000'000 + 1000 * minor};
}

}  // namespace scull::internal::pir
