#include <gflags/gflags.h>
#include <nlohmann/json.hpp>

#include "framework/device_stream.h"
#include "framework/messages.h"
#include "framework/op_support.h"
#include "framework/registry.h"
#include "tools/cli/flags.h"
#include "tools/cli/output.h"

DEFINE_bool(pir, false, "\tlist the ops that a JSON program may use, by their names there");

namespace scull::cli {
namespace {

using internal::OpInfo;
using internal::SlotInfo;
using Names = std::vector<std::string>;

Json DescribeSlots(const std::vector<SlotInfo>& slots) {
  Json described = Json::array();
  for (const SlotInfo& slot : slots) {
    if (slot.overridden_attr >= 0) continue;
    described.push_back({{"name", slot.name}, {"optional", slot.Has(kOptional)}, {"list", slot.Has(kList)}});
  }
  return described;
}

Json DescribeAttrs(const OpInfo& op) {
  Json described = Json::array();
  for (int index = 0; const internal::AttrInfo& attr : op.attrs) {
    Names overrides;
    for (const SlotInfo& slot : op.inputs) {
      if (slot.overridden_attr == index)
        overrides.push_back(slot.name.starts_with('@') ? "a VAR attribute" : slot.name);
    }
    described.push_back(
        {{"name", attr.name},
         {"type", ToString(attr.type)},
         {"default", attr.default_value ? Json(ToString(attr.default_value->attribute)) : Json()},
         {"overridden_by", overrides}});
    ++index;
  }
  return described;
}

Json DescribeOp(const OpInfo& op) {
  const internal::Support support = internal::FindSupport(op);
  Names devices;
  for (const Device device : support.devices) devices.push_back(ToString(device));
  return {{"devices", devices},
          {"dtypes", support.dtypes},
          {"gradient", support.has_gradient},
          {"doc", op.doc},
          {"inputs", DescribeSlots(op.inputs)},
          {"outputs", DescribeSlots(op.outputs)},
          {"attributes", DescribeAttrs(op)}};
}

// The reader turns these two into the program's lists of feeds and fetches, so the registry lacks them.
Json DescribeColumnOp(const std::string& type) {
  OpInfo op;
  op.doc = Format("Makes a variable {} number `col` of the program.", type);
  op.inputs = {{"X"}};
  op.outputs = {{"Out"}};
  op.attrs = {{"col", AttrType::kInt, std::make_shared<internal::AttrValue>(0, AttrType::kInt)}};
  Json described = DescribeOp(op);
  described.update({{"devices", Names{"cpu"}}, {"dtypes", Names{"any"}}});
  return described;
}

std::string JoinList(const Json& list) { return Join(list.get<Names>()); }

void PrintInFull(const std::string& type, const Json& op) {
  Print(Format("{}: {}\n", type, op["doc"].get<std::string>()));
  std::vector<Names> rows{{"devices", JoinList(op["devices"])}, {"dtypes", JoinList(op["dtypes"])}};
  for (const std::string side : {"input", "output"}) {
    for (const Json& slot : op[side + "s"]) {
      rows.push_back({side, Format("{}{}{}", slot["name"].get<std::string>(), slot["list"] ? ", a list" : "",
                                   slot["optional"] ? ", optional" : "")});
    }
  }
  for (const Json& attr : op["attributes"]) {
    rows.push_back(
        {"attribute",
         Format("{}: {}, {}{}{}", attr["name"].get<std::string>(), attr["type"].get<std::string>(),
                attr["default"].is_null() ? "required" : "default " + attr["default"].get<std::string>(),
                attr["overridden_by"].empty() ? "" : ", overridden by ", JoinList(attr["overridden_by"]))});
  }
  PrintTable(rows);
}

ExitStatus ListPirOps() {
  const Names names = internal::ListPirSpellings();
  FLAGS_json ? PrintJson(names) : Print(Join(names, "\n") + "\n");
  return kDone;
}

ExitStatus ListOps(const Operands& types) {
  if (FLAGS_pir) return ListPirOps();
  try {
    internal::LoadCudaBackend();
  } catch (const Error&) {
    if (ChosenDevice() == Device::kCuda) throw;
  }
  std::map<std::string, Json> ops{{"feed", DescribeColumnOp("feed")}, {"fetch", DescribeColumnOp("fetch")}};
  for (const OpInfo* op : internal::ListOps()) ops[op->type] = DescribeOp(*op);
  for (const std::string& type : types) SCULL_CHECK(ops.contains(type), "unsupported op type: {}", type);
  if (!types.empty())
    std::erase_if(ops, [&](const auto& op) { return std::ranges::count(types, op.first) == 0; });

  if (FLAGS_json) {
    PrintJson(ops);
  } else if (types.empty()) {
    std::vector<Names> rows{{"OP", "DEVICES", "GRADIENT", "DTYPES"}};
    for (const auto& [type, op] : ops)
      rows.push_back({type, JoinList(op["devices"]), op["gradient"] ? "yes" : "no", JoinList(op["dtypes"])});
    PrintTable(rows);
  } else {
    for (const auto& [type, op] : ops) PrintInFull(type, op);
  }
  return kDone;
}

}  // namespace

Command OpsCommand() {
  return {"ops",
          "[TYPE...]",
          "Lists the op types that a program may use.\nGiven types, it describes those in full.",
          "scull ops sequence_conv",
          {"pir"},
          ListOps};
}

}  // namespace scull::cli
