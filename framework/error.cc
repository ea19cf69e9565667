#include "scull/error.h"

#include <fmt/args.h>
#include <fmt/format.h>

namespace scull::internal {

std::string FloatToString(double value) { return fmt::format("{:.9g}", value); }

std::string Substitute(std::string_view pattern, std::initializer_list<std::string> values) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (const std::string& value : values) arguments.push_back(std::cref(value));
  return fmt::vformat(pattern, arguments);
}

}  // namespace scull::internal
