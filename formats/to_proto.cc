#include "formats/proto_conversion.h"

namespace scull::internal {
namespace {

using scull_proto::AttrDesc;
using scull_proto::VarType;

void Restore(const std::string& uninterpreted, google::protobuf::MessageLite& message) {
  SCULL_CHECK(message.ParseFromString(uninterpreted), "an `uninterpreted` field of the program was altered");
}

void WriteScalar(const Attribute::Element& element, scull_proto::Scalar& scalar) {
  if (const auto* flag = std::get_if<bool>(&element)) {
    scalar.set_type(scull_proto::Scalar::BOOLEAN);
    scalar.set_b(*flag);
  } else if (const auto* integer = std::get_if<int64_t>(&element)) {
    scalar.set_type(scull_proto::Scalar::LONG);
    scalar.set_i(*integer);
  } else if (const auto* real = std::get_if<double>(&element)) {
    scalar.set_type(scull_proto::Scalar::FLOAT64);
    scalar.set_r(*real);
  } else {
    scalar.set_type(scull_proto::Scalar::COMPLEX128);
    scalar.mutable_c()->set_r(std::get<Attribute::Complex>(element)[0]);
    scalar.mutable_c()->set_i(std::get<Attribute::Complex>(element)[1]);
  }
}

void WriteElement(const Attribute::Element& element, AttrType type, AttrDesc& attr) {
  const auto int32 = [&] { return static_cast<int32_t>(std::get<int64_t>(element)); };
  const auto float32 = [&] { return static_cast<float>(std::get<double>(element)); };
  switch (type) {
    case AttrType::kInt: return attr.set_i(int32());
    case AttrType::kInts: return attr.add_ints(int32());
    case AttrType::kLong: return attr.set_l(std::get<int64_t>(element));
    case AttrType::kLongs: return attr.add_longs(std::get<int64_t>(element));
    case AttrType::kFloat: return attr.set_f(float32());
    case AttrType::kFloats: return attr.add_floats(float32());
    case AttrType::kDouble: return attr.set_float64(std::get<double>(element));
    case AttrType::kDoubles: return attr.add_float64s(std::get<double>(element));
    case AttrType::kString: return attr.set_s(std::get<std::string>(element));
    case AttrType::kStrings: return attr.add_strings(std::get<std::string>(element));
    case AttrType::kBool: return attr.set_b(std::get<bool>(element));
    case AttrType::kBools: return attr.add_bools(std::get<bool>(element));
    case AttrType::kBlock: return attr.set_block_idx(int32());
    case AttrType::kBlocks: return attr.add_blocks_idx(int32());
    case AttrType::kScalar: return WriteScalar(element, *attr.mutable_scalar());
    case AttrType::kScalars: return WriteScalar(element, *attr.add_scalars());
  }
}

void WriteVarAttribute(std::string_view name, const std::vector<std::string>& variables, AttrDesc& attr) {
  if (name.ends_with(kVarListAttrSuffix)) {
    name.remove_suffix(kVarListAttrSuffix.size());
    attr.set_type(AttrDesc::VARS);
    attr.mutable_vars_name()->Assign(variables.begin(), variables.end());
  } else {
    attr.set_type(AttrDesc::VAR);
    attr.set_var_name(variables[0]);
  }
  attr.set_name(std::string(name));
}

void WriteSlot(const SlotMap::value_type& slot, scull_proto::OpDesc::Slot& message) {
  message.set_parameter(slot.first);
  message.mutable_arguments()->Assign(slot.second.begin(), slot.second.end());
}

void WriteOp(const Op& op, scull_proto::OpDesc& message) {
  Restore(op.uninterpreted, message);
  message.set_type(op.type);
  AttributeMap attrs = op.attrs;
  // Paddle 3's predictor fills in no default for this one.
  if (op.type.starts_with("elementwise_") && op.type != "elementwise_heaviside") attrs.emplace("axis", -1);
  for (const auto& slot : op.inputs) {
    if (op.type == "write_to_array" && slot.first == "Array") continue;  // It is Out.
    if (!slot.first.starts_with(kVarAttrPrefix)) {
      WriteSlot(slot, *message.add_inputs());
    } else if (!slot.second.empty()) {
      AttrDesc& attr = *message.add_attrs();
      WriteVarAttribute(std::string_view(slot.first).substr(kVarAttrPrefix.size()), slot.second, attr);
      attrs.erase(attr.name());
    }
  }
  for (const auto& slot : op.outputs) WriteSlot(slot, *message.add_outputs());
  for (const auto& [name, value] : attrs) {
    AttrDesc& attr = *message.add_attrs();
    attr.set_name(name);
    attr.set_type(static_cast<AttrDesc::Type>(value.type()));
    for (const Attribute::Element& element : value.elements()) WriteElement(element, value.type(), attr);
  }
}

// In a file, write_to_array changes the array in Out.
void WriteCopyOfArray(const Op& op, scull_proto::BlockDesc& message) {
  if (op.type != "write_to_array") return;
  const auto array = op.inputs.find("Array");
  const auto out = op.outputs.find("Out");
  if (array != op.inputs.end() && out != op.outputs.end() && array->second != out->second)
    WriteOp({"assign", {{"X", array->second}}, {*out}}, *message.add_ops());
}

void WriteVar(const std::string& name, const Var& var, scull_proto::VarDesc& message) {
  Restore(var.uninterpreted, message);
  message.set_name(name);
  if (var.is_parameter) message.set_persistable(true);
  if (var.stop_gradient) message.set_stop_gradient(true);
  if (var.type.known()) message.clear_type();
  if (!message.has_type()) message.mutable_type()->set_type(VarType::LOD_TENSOR);
  if (!var.type.known()) return;
  if (var.type.is_array) {
    message.mutable_type()->set_type(VarType::LOD_TENSOR_ARRAY);
    *message.mutable_type()->mutable_tensor_array()->mutable_tensor() = TensorTypeToProto({var.type.dtype});
    return;
  }
  scull_proto::LodTensorDesc& tensor = *message.mutable_type()->mutable_lod_tensor();
  *tensor.mutable_tensor() = TensorTypeToProto(var.type);
  if (!var.type.lod.empty()) tensor.set_lod_level(var.type.lod.levels());
}

// Paddle's feed and fetch ops copy from and to the columns of a holder variable.
void WriteColumns(const std::string& type, const std::vector<std::string>& names, const Block& block,
                  scull_proto::BlockDesc& message) {
  if (names.empty()) return;
  const bool is_feed = type == "feed";
  std::string holder = type;
  while (block.vars.contains(holder)) holder += '_';
  scull_proto::VarDesc& var = *message.add_vars();
  var.set_name(holder);
  var.mutable_type()->set_type(is_feed ? VarType::FEED_MINIBATCH : VarType::FETCH_LIST);
  var.set_persistable(true);
  for (int32_t col = 0; col < std::ssize(names); ++col) {
    WriteOp({type,
             {{"X", {is_feed ? holder : names[col]}}},
             {{"Out", {is_feed ? names[col] : holder}}},
             {{"col", col}}},
            *message.add_ops());
  }
}

}  // namespace

scull_proto::TensorDesc TensorTypeToProto(const TensorType& type) {
  scull_proto::TensorDesc message;
  message.set_data_type(static_cast<VarType::Type>(type.dtype));
  message.mutable_dims()->Assign(type.shape.begin(), type.shape.end());
  return message;
}

scull_proto::ProgramDesc ProgramToProto(const Program& program) {
  scull_proto::ProgramDesc message;
  Restore(program.uninterpreted, message);
  for (int index = 0; index < std::ssize(program.blocks); ++index) {
    const Block& block = program.blocks[index];
    scull_proto::BlockDesc& written = *message.add_blocks();
    Restore(block.uninterpreted, written);
    written.set_idx(index);
    written.set_parent_idx(block.parent);
    for (const auto& [name, var] : block.vars) WriteVar(name, var, *written.add_vars());
    if (index == 0) WriteColumns("feed", program.feeds, block, written);
    for (const Op& op : block.ops) {
      WriteCopyOfArray(op, written);
      WriteOp(op, *written.add_ops());
    }
    if (index == 0) WriteColumns("fetch", program.fetches, block, written);
  }
  return message;
}

}  // namespace scull::internal
