#include "formats/program_desc.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/stubs/common.h>
#include <google/protobuf/text_format.h>

#include "formats/file_kind.h"
#include "formats/files.h"
#include "formats/pir/translate.h"
#include "formats/proto_conversion.h"
#include "framework/buffer.h"
#include "framework/limits.h"
#include "framework/messages.h"

namespace scull::internal {
namespace {

using google::protobuf::TextFormat;

// Without a collector, protobuf prints its errors.
class FirstError : public google::protobuf::io::ErrorCollector {
 public:
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view message) override {
#else
  void AddError(int line, int column, const std::string& message) override {
#endif
    if (text_.empty()) text_ = Format("line {}, column {}: {}", line + 1, column + 1, std::string(message));
  }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

void ParseText(std::string text, scull_proto::ProgramDesc& message) {
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  FirstError error;
  TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  SCULL_CHECK(
      parser.ParseFromString(text, &message),
      "this is neither a binary Paddle program, nor JSON that starts with a brace, nor protobuf text: {}",
      error.text());
}

void CheckProgramSize(uint64_t bytes) { CheckLimit(bytes, kMostProgramBytes, "bytes of program"); }

// Past its limit, protobuf would print a complaint and return nothing.
std::string Serialize(const scull_proto::ProgramDesc& message) {
  CheckProgramSize(message.ByteSizeLong());
  return message.SerializeAsString();
}

Program ReadProgram(FileKind kind, ByteSource& source) {
  if (kind != FileKind::kBinaryProgram && kind != FileKind::kJson && kind != FileKind::kUnknown)
    RefuseKind(kind, "a program that scull can run");
  CheckProgramSize(source.remaining());
  const size_t size = source.remaining();
  if (kind == FileKind::kBinaryProgram) {
    Buffer buffer;  // Call stacks make these files large, and a string would cost a fault for each page.
    auto* const content = static_cast<char*>(buffer.Reserve(size));
    source.Read(content, size, "the program");
    return ParseProgram({content, size});
  }
  std::string text = source.ReadString(size, "the program");
  if (kind == FileKind::kJson) return pir::ReadProgram(text);
  scull_proto::ProgramDesc message;
  ParseText(std::move(text), message);
  return ParseProgram(Serialize(message));
}

}  // namespace

Program ReadProgramFile(const std::filesystem::path& path) {
  return Concerning(path.string(), [&] {
    FileSource file(path);
    return ReadProgram(KindOf(file), file);
  });
}

Program ReadProgramBytes(std::string_view bytes) {
  MemorySource memory(bytes);
  return ReadProgram(KindOf(bytes), memory);
}

Var StepScopesVar() {
  scull_proto::VarDesc message;
  message.mutable_type()->set_type(scull_proto::VarType::STEP_SCOPES);
  return {.uninterpreted = message.SerializeAsString()};
}

std::string EncodeProgram(const Program& program, Encoding encoding) {
  const scull_proto::ProgramDesc message = ProgramToProto(program);
  if (encoding == Encoding::kBinary) return Serialize(message);
  TextFormat::Printer printer;
  printer.SetUseUtf8StringEscaping(true);
  printer.SetUseShortRepeatedPrimitives(true);
  printer.SetHideUnknownFields(true);  // The parser could not read them back.
  std::string text;
  SCULL_CHECK(printer.PrintToString(message, &text), "cannot write the program as text");
  CheckProgramSize(text.size());
  return text;
}

}  // namespace scull::internal
