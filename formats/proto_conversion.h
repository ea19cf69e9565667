#pragma once

#include "scull/program.h"
#include "scull/proto/program.pb.h"

// Between Program and the protobuf messages. What a Program has no field for travels, serialized, in its
// `uninterpreted` members.
namespace scull::internal {

// Of a serialized ProgramDesc.
Program ParseProgram(std::string_view bytes);
scull_proto::ProgramDesc ProgramToProto(const Program& program);

// These leave out the LoD.
TensorType TensorTypeFromProto(const scull_proto::TensorDesc& message);
scull_proto::TensorDesc TensorTypeToProto(const TensorType& type);

// The input slot that stands for an attribute of type VAR or VARS.
inline constexpr std::string_view kVarAttrPrefix = "@";
inline constexpr std::string_view kVarListAttrSuffix = "[]";

}  // namespace scull::internal
