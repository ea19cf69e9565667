#include "tools/cli/shape_flag.h"

#include <charconv>

#include "scull/error.h"
#include "tools/cli/flags.h"

namespace scull::cli {

std::vector<std::pair<std::string, Shape>> ChosenShapes() {
  std::vector<std::pair<std::string, Shape>> shapes;
  const std::vector<std::string> values = ValuesOf("shape");
  for (const std::string& value : values) {
    const size_t equals = value.rfind('=');
    if (equals == std::string::npos) throw UsageError("--shape takes NAME=SIZES, such as x=1,3,224,224");
    Shape& shape = shapes.emplace_back(value.substr(0, equals), Shape()).second;
    for (const std::string& text : SplitAtCommas(value.substr(equals + 1))) {
      int64_t size = 0;
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
      if (error != std::errc() || *end != '\0' || size < kUnknownSize)
        throw UsageError(Format("'{}' is not a size for --shape", text));
      shape.Append(size);
    }
  }
  return shapes;
}

}  // namespace scull::cli
