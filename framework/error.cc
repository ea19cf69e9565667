#include "scull/error.h"

#include <fmt/args.h>
#include <fmt/format.h>

#include "framework/messages.h"

namespace scull {
namespace {

std::string SpellZeroBytes(std::string_view text) {
  std::string spelled;
  for (const char byte : text) spelled += byte == '\0' ? "\\u0000" : std::string_view(&byte, 1);
  return spelled;
}

}  // namespace

Error::Error(std::string_view message) : std::runtime_error(SpellZeroBytes(message)) {}

void Rephrase(const Error& error, const std::string& message) {
  if (const auto* interrupted = dynamic_cast<const Interrupted*>(&error)) throw Interrupted(*interrupted);
  if (dynamic_cast<const OutOfMemory*>(&error) != nullptr) throw OutOfMemory(message);
  throw Error(message);
}

namespace internal {

std::string FloatToString(double value) { return fmt::format("{:.9g}", value); }

std::string Substitute(std::string_view pattern, std::initializer_list<std::string> values) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const std::string& value : values) arguments.push_back(std::cref(value));
  return fmt::vformat(pattern, arguments);
}

}  // namespace internal
}  // namespace scull
