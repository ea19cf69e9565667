#include <algorithm>
#include <unordered_set>

#include "formats/old_programs.h"
#include "formats/op_versions.h"
#include "formats/proto_conversion.h"
#include "formats/wire_fields.h"
#include "framework/dataflow.h"
#include "framework/limits.h"
#include "framework/messages.h"

namespace scull::internal {
namespace {

using scull_proto::AttrDesc;
using scull_proto::VarType;

Attribute::Element ElementFrom(const scull_proto::Scalar& scalar) {
  switch (scalar.type()) {
    case scull_proto::Scalar::BOOLEAN: return scalar.b();
    case scull_proto::Scalar::LONG: return scalar.i();
    case scull_proto::Scalar::FLOAT64: return scalar.r();
    default: return Attribute::Complex{scalar.c().r(), scalar.c().i()};
  }
}
Attribute::Element ElementFrom(int32_t value) { return int64_t{value}; }
Attribute::Element ElementFrom(float value) { return double{value}; }
template <typename T>
Attribute::Element ElementFrom(const T& value) {
  return value;
}

bool HasNoValues(const AttrDesc& attr) {
  AttrDesc bare;
  bare.set_name(attr.name());
  bare.set_type(attr.type());
  return attr.ByteSizeLong() == bare.ByteSizeLong();
}

Attribute AttributeFrom(const AttrDesc& attr) {
  const auto type = static_cast<AttrType>(attr.type());
  const auto one = [&](bool is_set, const auto& value) {
    SCULL_CHECK(is_set, "it has no value in the field for its type, {}", AttrDesc::Type_Name(attr.type()));
    return Attribute(value);
  };
  const auto list = [&](const auto& values) {
    SCULL_CHECK(!values.empty() || HasNoValues(attr), "its values are not in the field for its type, {}",
                AttrDesc::Type_Name(attr.type()));
    std::vector<Attribute::Element> elements;
    elements.reserve(values.size());
    for (const auto& value : values) elements.push_back(ElementFrom(value));
    return Attribute(type, std::move(elements));
  };
  switch (attr.type()) {
    case AttrDesc::INT: return one(attr.has_i(), attr.i());
    case AttrDesc::LONG: return one(attr.has_l(), attr.l());
    case AttrDesc::FLOAT: return one(attr.has_f(), attr.f());
    case AttrDesc::FLOAT64: return one(attr.has_float64(), attr.float64());
    case AttrDesc::STRING: return one(attr.has_s(), attr.s());
    case AttrDesc::BOOLEAN: return one(attr.has_b(), attr.b());
    case AttrDesc::BLOCK: return one(attr.has_block_idx(), attr.block_idx()).As(type);
    case AttrDesc::SCALAR: return one(attr.has_scalar(), Attribute(type, {ElementFrom(attr.scalar())}));
    case AttrDesc::INTS: return list(attr.ints());
    case AttrDesc::LONGS: return list(attr.longs());
    case AttrDesc::FLOATS: return list(attr.floats());
    case AttrDesc::FLOAT64S: return list(attr.float64s());
    case AttrDesc::STRINGS: return list(attr.strings());
    case AttrDesc::BOOLEANS: return list(attr.bools());
    case AttrDesc::BLOCKS: return list(attr.blocks_idx());
    default: return list(attr.scalars());
  }
}

void AddAttribute(const AttrDesc& attr, Op& op) {
  SCULL_CHECK(attr.has_type(), "it has no type");
  if (attr.type() == AttrDesc::VAR) {
    op.inputs[Format("{}{}", kVarAttrPrefix, attr.name())] = {attr.var_name()};
  } else if (attr.type() == AttrDesc::VARS) {
    op.inputs[Format("{}{}{}", kVarAttrPrefix, attr.name(), kVarListAttrSuffix)] = {attr.vars_name().begin(),
                                                                                    attr.vars_name().end()};
  } else {
    // Paddle 2.6 writes some twice. If a pass has changed one of a fused op's, the later is the new one.
    if (op.type.starts_with("fused_")) op.attrs.erase(attr.name());
    const auto [stored, is_new] = op.attrs.try_emplace(attr.name(), AttributeFrom(attr));
    SCULL_CHECK(is_new || stored->second == AttributeFrom(attr), "it is given twice, with different values");
  }
}

SlotMap SlotsFrom(const google::protobuf::RepeatedPtrField<scull_proto::OpDesc::Slot>& messages) {
  SlotMap slots;
  for (const auto& slot : messages) {
    SCULL_CHECK(slots.try_emplace(slot.parameter(), slot.arguments().begin(), slot.arguments().end()).second,
                "slot {} is given twice", slot.parameter());
  }
  return slots;
}

// Paddle's notes on where an op came from can be nine tenths of a file. They travel along unparsed.
bool IsNote(std::string_view attr) {
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"\n\x0cop_callstack", "\n\x0cop_namescope", "\n\x09op_device", "\n\x0fwith_quant_attr"});
  return std::ranges::any_of(kStarts, [&](std::string_view start) { return attr.starts_with(start); });
}

// One of each serves a whole program, so their memory is used again.
struct Messages {
  scull_proto::OpDesc op;
  scull_proto::VarDesc var;
  std::string bytes;
};

Op OpFrom(std::string_view bytes, size_t position, Messages& messages) {
  Op op;
  messages.bytes.clear();
  TakeNestedMessages(
      bytes, messages.bytes, [&](int number, std::string_view content, std::string_view field) {
        const bool is_note = number == scull_proto::OpDesc::kAttrsFieldNumber && IsNote(content);
        if (is_note) op.uninterpreted += field;
        return is_note;
      });
  scull_proto::OpDesc& message = ParseInto(messages.op, messages.bytes);
  SCULL_CHECK(!message.type().empty(), "op {} of the file has no type", position);
  op.type = message.type();
  Concerning([&] { return Format("op {} of the file ({})", position, op.type); },
             [&] {
               op.inputs = SlotsFrom(message.inputs());
               op.outputs = SlotsFrom(message.outputs());
               for (const AttrDesc& attr : message.attrs())
                 Concerning([&] { return "attribute " + attr.name(); }, [&] { AddAttribute(attr, op); });
             });
  if (op.type == "write_to_array") op.inputs["Array"] = op.outputs["Out"];  // It reads that too.
  message.clear_type();
  message.clear_inputs();
  message.clear_outputs();
  message.clear_attrs();
  op.uninterpreted += message.SerializeAsString();
  return op;
}

bool IsTensorOfKnownDType(const VarType& type) {
  const VarType::Type dtype = type.lod_tensor().tensor().data_type();
  return type.type() == VarType::LOD_TENSOR && type.lod_tensor().tensor().has_data_type() &&
         dtype != VarType::SIZE_T && dtype != VarType::PSTRING && dtype != VarType::FP8_E4M3FN &&
         dtype != VarType::FP8_E5M2;
}

Var VarFrom(scull_proto::VarDesc& message) {
  SCULL_CHECK(message.type().has_type(),
              "it has no type that scull knows. Programs from before Paddle 0.11 cannot be read");
  const VarType::Type kind = message.type().type();
  Var var;
  var.is_parameter = message.persistable() && kind != VarType::FEED_MINIBATCH &&
                     kind != VarType::FETCH_LIST && kind != VarType::READER && kind != VarType::RAW;
  if (IsTensorOfKnownDType(message.type())) {
    var.type = TensorTypeFromProto(message.type().lod_tensor().tensor());
    var.type.lod = Lod::Unknown(message.type().lod_tensor().lod_level());
    message.clear_type();
  }
  if (kind == VarType::LOD_TENSOR_ARRAY) {
    const scull_proto::TensorDesc& entry = message.type().tensor_array().tensor();
    var.type = {
        entry.has_data_type() ? DTypeFromCode(entry.data_type()) : DType::kFloat32, {kUnknownSize}, {}, true};
    message.clear_type();
  }
  message.clear_name();
  if (var.is_parameter) message.clear_persistable();
  var.stop_gradient = message.stop_gradient();
  if (var.stop_gradient) message.clear_stop_gradient();
  var.uninterpreted = message.SerializeAsString();
  return var;
}

void AddVar(scull_proto::VarDesc& message, Block& block) {
  const auto declared = block.vars.try_emplace(message.name());
  Concerning([&] { return Format("variable '{}'", declared.first->first); },
             [&] {
               SCULL_CHECK(declared.second, "it is declared twice");
               declared.first->second = VarFrom(message);
             });
}

Block BlockFrom(std::string_view bytes, Messages& messages) {
  using scull_proto::BlockDesc;
  Block block;
  std::string rest;
  TakeNestedMessages(bytes, rest, [&](int number, std::string_view content, std::string_view /*field*/) {
    if (number == BlockDesc::kVarsFieldNumber) AddVar(ParseInto(messages.var, content), block);
    if (number == BlockDesc::kOpsFieldNumber)
      block.ops.push_back(OpFrom(content, block.ops.size(), messages));
    return number == BlockDesc::kVarsFieldNumber || number == BlockDesc::kOpsFieldNumber;
  });
  RespellOldOps(block);
  BlockDesc message;
  block.parent = ParseInto(message, rest).parent_idx();
  message.clear_idx();
  message.clear_parent_idx();
  block.uninterpreted = message.SerializeAsString();
  return block;
}

// An op can take two bytes of a file, and a hundred times that of memory.
void CheckCounts(std::string_view program) {
  size_t blocks = 0;
  size_t ops = 0;
  size_t variables = 0;
  ForEachField(program, [&](int outer, std::string_view block, std::string_view /*field*/) {
    if (outer != scull_proto::ProgramDesc::kBlocksFieldNumber) return;
    CheckLimit(++blocks, kMostBlocks, "blocks");
    ForEachField(block, [&](int number, std::string_view /*content*/, std::string_view /*field*/) {
      if (number == scull_proto::BlockDesc::kOpsFieldNumber) CheckLimit(++ops, kMostOps, "ops");
      if (number == scull_proto::BlockDesc::kVarsFieldNumber)
        CheckLimit(++variables, kMostVariables, "variables");
    });
  });
}

const std::string& OnlyVariable(const Op& op, const SlotMap& slots, std::string_view slot) {
  const auto found = slots.find(slot);
  SCULL_CHECK(found != slots.end() && found->second.size() == 1, "a {} op must have one variable in {}",
              op.type, slot);
  return found->second[0];
}

// Removes the feed or the fetch ops and their holder variable. Returns the variables, in the order of `col`.
std::vector<std::string> TakeColumns(Block& block, const std::string& type) {
  const bool is_feed = type == "feed";
  std::multimap<int64_t, std::string> columns;
  std::unordered_set<std::string> fetched;
  for (const Op& op : block.ops) {
    ForEachVariable(op.outputs, [&](const std::string& name) {
      SCULL_CHECK(!fetched.contains(name), "'{}' is assigned after its fetch op, which is not supported",
                  name);
    });
    if (op.type != type) continue;
    const std::string& input = OnlyVariable(op, op.inputs, "X");
    const std::string& output = OnlyVariable(op, op.outputs, "Out");
    const auto col = op.attrs.find("col");
    columns.emplace(
        col == op.attrs.end() ? 0 : std::get<int64_t>(col->second.As(AttrType::kLong).elements()[0]),
        is_feed ? output : input);
    if (!is_feed) fetched.insert(input);
    const auto holder = block.vars.find(is_feed ? input : output);
    if (holder != block.vars.end() && !holder->second.type.known()) block.vars.erase(holder);
  }
  std::erase_if(block.ops, [&](const Op& op) { return op.type == type; });
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (auto& [col, name] : columns) names.push_back(std::move(name));
  return names;
}

// Releases before 1.6 and builds from source stamp 0, but fields that only Paddle 1.x wrote still tell.
PaddleVersion WriterOf(const scull_proto::ProgramDesc& message) {
  constexpr PaddleVersion kPaddle1 = 1'000'000;
  if (message.version().version() >= kPaddle1) return message.version().version();
  return message.has_old_version() || message.has_op_compatible_map() ? kPaddle1 : kUnstamped;
}

}  // namespace

TensorType TensorTypeFromProto(const scull_proto::TensorDesc& message) {
  SCULL_CHECK(message.has_data_type(), "its dtype is missing or unknown");
  TensorType type{DTypeFromCode(message.data_type())};
  // Paddle's inference leaves other negative numbers behind, such as a -1 that it multiplied.
  for (const int64_t size : message.dims()) type.shape.Append(std::max(size, kUnknownSize));
  return type;
}

Program ParseProgram(std::string_view bytes) {
  CheckCounts(bytes);
  Program program;
  program.blocks.clear();
  Messages messages;
  TakeNestedMessages(bytes, program.uninterpreted,
                     [&](int number, std::string_view content, std::string_view /*field*/) {
                       const bool is_block = number == scull_proto::ProgramDesc::kBlocksFieldNumber;
                       if (is_block) program.blocks.push_back(BlockFrom(content, messages));
                       return is_block;
                     });
  scull_proto::ProgramDesc rest;
  ParseInto(rest, program.uninterpreted);
  SCULL_CHECK(!program.blocks.empty(), "the program has no blocks");
  program.blocks[0].parent = -1;
  program.feeds = TakeColumns(program.blocks[0], "feed");
  program.fetches = TakeColumns(program.blocks[0], "fetch");
  if (RespellForVersion(program, WriterOf(rest))) {
    rest.mutable_version()->set_version(2'006'002);
    program.uninterpreted = rest.SerializeAsString();
  }
  return program;
}

}  // namespace scull::internal
