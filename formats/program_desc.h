#pragma once

#include <filesystem>

#include "scull/program.h"

// Paddle's ProgramDesc, in protobuf's binary and text encodings.
namespace scull::internal {

enum class Encoding : uint8_t { kBinary, kText };

// Tells the encoding from the content.
Program ReadProgramFile(const std::filesystem::path& path);
std::string EncodeProgram(const Program& program, Encoding encoding);

}  // namespace scull::internal
