#include "formats/parameter_marks.h"

#include <algorithm>

#include "formats/file_tree.h"
#include "formats/pickle.h"
#include "formats/proto_conversion.h"
#include "framework/dataflow.h"
#include "framework/messages.h"

namespace scull::internal {
namespace {

using scull_proto::VarDesc;

// The keys of a parameter's record. Only Paddle's class Parameter has the last, and no buffer does.
constexpr char kStructuredName[] = "structured_name";
constexpr char kStopGradient[] = "stop_gradient";
constexpr char kTrainable[] = "trainable";

// Attributes of a VarDesc: the structured name, which Paddle keys a state dict by, and why there is none.
constexpr std::string_view kNameNote = "structured_name";
constexpr std::string_view kFailureNote = "info_file_failure";

VarDesc FieldsOf(const Var& var) {
  VarDesc fields;
  SCULL_CHECK(fields.ParseFromString(var.uninterpreted),
              "an `uninterpreted` field of the program was altered");
  return fields;
}

const std::string* FindNote(const VarDesc& fields, std::string_view name) {
  for (const VarDesc::Attr& attr : fields.attrs()) {
    if (attr.name() == name) return &attr.s();
  }
  return nullptr;
}

void AddNote(std::string_view name, const std::string& text, VarDesc& fields) {
  VarDesc::Attr& attr = *fields.add_attrs();
  attr.set_name(std::string(name));
  attr.set_type(scull_proto::AttrDesc::STRING);
  attr.set_s(text);
}

template <typename T>
const T* Find(const PickledRecord& record, const std::string& key) {
  const auto found = record.find(key);
  return found == record.end() ? nullptr : std::get_if<T>(&found->second);
}

void Apply(const PickledRecord& record, const std::string& name, const Block& block, Var& var,
           VarDesc& fields) {
  const auto* stops = Find<bool>(record, kStopGradient);
  const auto* is_trainable = Find<bool>(record, kTrainable);
  const auto* structured_name = Find<std::string>(record, kStructuredName);
  // A buffer is a constant, unless the program computes it, as weight_norm does from two parameters.
  const auto computes = [&](const Op& op) { return Writes(op, name); };
  const bool takes_gradient =
      is_trainable != nullptr ? *is_trainable : std::ranges::any_of(block.ops, computes);
  var.stop_gradient = !takes_gradient || (stops != nullptr && *stops);
  fields.set_is_parameter(is_trainable != nullptr);
  AddNote(kNameNote, structured_name != nullptr ? *structured_name : name, fields);
}

}  // namespace

Mark MarkOf(const Var& parameter) {
  if (parameter.stop_gradient) return Mark::kFixed;
  const VarDesc fields = FieldsOf(parameter);
  const std::string* failure = FindNote(fields, kFailureNote);
  SCULL_CHECK(failure == nullptr,
              "{}. That file tells which parameters are constant or frozen: restore it, or remove it",
              *failure);
  return fields.is_parameter() ? Mark::kTrainable : Mark::kNone;
}

void MarkTrainable(Var& parameter) {
  VarDesc fields = FieldsOf(parameter);
  fields.set_is_parameter(true);
  parameter.uninterpreted = fields.SerializeAsString();
  parameter.stop_gradient = false;
}

bool IsMarkedByInfoFile(const Var& parameter) { return FindNote(FieldsOf(parameter), kNameNote) != nullptr; }

void ReadInfoFile(FileTree& tree, const std::filesystem::path& file, Program& program) {
  PickledTable table;
  std::string failure;
  try {
    table = Concerning(file.native(), [&] { return Unpickle(tree.ReadBytes(file)); });
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error& error) {
    failure = error.what();
  }
  for (Block& block : program.blocks) {
    for (auto& [name, var] : block.vars) {
      if (!var.is_parameter || var.stop_gradient) continue;
      VarDesc fields = FieldsOf(var);
      if (fields.is_parameter()) continue;
      if (!failure.empty()) AddNote(kFailureNote, failure, fields);
      if (const auto record = table.find(name); record != table.end())
        Apply(record->second, name, block, var, fields);
      var.uninterpreted = fields.SerializeAsString();
    }
  }
}

std::string EncodeInfoFile(const Program& program) {
  PickledTable table;
  bool is_complete = true;
  for (const Block& block : program.blocks) {
    for (const auto& [name, var] : block.vars) {
      if (!var.is_parameter) continue;
      const Mark mark = MarkOf(var);
      const VarDesc fields = FieldsOf(var);
      const std::string* structured_name = FindNote(fields, kNameNote);
      is_complete = is_complete && structured_name != nullptr;
      if (!is_complete) continue;
      table[name] = {{kStructuredName, *structured_name}, {kStopGradient, mark == Mark::kFixed}};
      if (fields.is_parameter()) table[name][kTrainable] = mark == Mark::kTrainable;
    }
  }
  return is_complete && !table.empty() ? Pickle(table) : "";
}

}  // namespace scull::internal
