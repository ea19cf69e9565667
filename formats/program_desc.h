#pragma once

#include <filesystem>

#include "scull/program.h"

// Paddle's ProgramDesc, in protobuf's binary and text encodings.
namespace scull::internal {

enum class Encoding : uint8_t { kBinary, kText };

// Tells the encoding from the content, which may also be Paddle 3's JSON.
Program ReadProgramFile(const std::filesystem::path& path);
Program ReadProgramBytes(std::string_view bytes);
std::string EncodeProgram(const Program& program, Encoding encoding);

// The variable in which Paddle keeps the scopes of a sub-block.
Var StepScopesVar();

}  // namespace scull::internal
