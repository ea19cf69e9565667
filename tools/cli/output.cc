#include "tools/cli/output.h"

#include <fmt/format.h>
#include <glog/logging.h>

#include <iostream>
#include <nlohmann/json.hpp>

namespace scull::cli {

std::string Printable(std::string_view text) {
  // The JSON library replaces what is not UTF-8.
  const std::string valid = Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
  std::string printable;
  for (const char letter : valid) {
    const bool is_control = static_cast<unsigned char>(letter) < ' ' || letter == '\x7f';
    printable += is_control && letter != '\n' ? fmt::format("\\x{:02x}", letter) : std::string(1, letter);
  }
  return printable;
}

void Print(std::string_view text) { std::cout << Printable(text); }

void PrintTable(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column)
      line += fmt::format("  {:<{}}", row[column], widths[column]);
    Print(line.erase(line.find_last_not_of(' ') + 1) + '\n');
  }
}

void PrintJson(const Json& value) {
  std::cout << value.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

void Warn(const std::string& message) { LOG(WARNING) << "scull: warning: " << Printable(message); }

void Complain(const std::string& message) { LOG(ERROR) << "scull: " << Printable(message); }

Json DescribeVariable(const std::string& name, const TensorType& type) {
  return {{"name", name},
          {"dtype", ToString(type.dtype)},
          {"shape", type.known() ? Json(std::vector(type.shape.begin(), type.shape.end())) : Json()},
          {"lod_level", type.lod.levels()}};
}

}  // namespace scull::cli
