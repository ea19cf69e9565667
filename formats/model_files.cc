#include "formats/model_files.h"

#include <algorithm>

#include "formats/file_kind.h"
#include "formats/parameter_marks.h"
#include "formats/program_desc.h"
#include "framework/messages.h"

namespace scull::internal {
namespace {

namespace fs = std::filesystem;

// The file that would hold one parameter by itself. A name is no licence to leave the model's folder.
fs::path SeparateFile(const fs::path& folder, const std::string& name) {
  const fs::path relative(name);
  const bool is_inside = relative.is_relative() && std::ranges::count(relative, fs::path("..")) == 0 &&
                         name.find('\0') == std::string::npos;
  return is_inside ? folder / relative : fs::path();
}

TensorMap ReadSeparateFiles(FileTree& tree, const fs::path& folder, const ParameterTypes& declared) {
  std::multimap<size_t, std::string> names;
  for (const auto& [name, type] : declared) {
    if (const fs::path file = SeparateFile(folder, name); tree.HasFile(file))
      names.emplace(tree.PlaceOf(file), name);
  }
  TensorMap values;
  for (const auto& [place, name] : names)
    values.merge(tree.ReadParameters(SeparateFile(folder, name), {*declared.find(name)}));
  return values;
}

// Whether scull wrote the file from the JSON program, perhaps in another release, and no export came later.
// Paddle would have stamped it with a version.
bool IsLaterTranslation(const Program& program, const fs::path& file) {
  std::error_code absent;  // As in an archive. That gives the earliest time.
  const auto written = [&](const char* extension) {
    return fs::last_write_time(Beside(file, extension), absent);
  };
  return program.uninterpreted.empty() && written(".pdmodel") > written(".json") &&
         written(".pdmodel") >= written(".pdiparams");
}

}  // namespace

Program LoadMarkedProgram(const FoundProgram& found, const fs::path& parameter_file) {
  FileTree& tree = *found.tree;
  Program program = tree.ReadProgram(found.file);
  // Paddle writes no info file for a JSON program, so one would be an older export's.
  if (KindOf(tree.Head(found.file, kKindBytes)) == FileKind::kJson) return program;
  if (const fs::path info = fs::path(parameter_file) += ".info"; !parameter_file.empty() && IsFile(info)) {
    ReadInfoFile(*FileTree::OfDisk(), info, program);
  } else if (tree.HasFile(Beside(found.file, kInfoExtension))) {
    ReadInfoFile(tree, Beside(found.file, kInfoExtension), program);
  }
  return program;
}

TensorMap LoadParameters(const Program& program, const FoundProgram& found, const LoadOptions& options) {
  const ParameterTypes declared = ListParameters(program);
  // Paddle writes no file for a program without parameters.
  if (declared.empty() && !IsFile(options.parameter_file)) return {};
  if (!options.parameter_file.empty()) {
    return ReadParameterFile(options.parameter_file, declared, options.require_parameters);
  }
  FileTree& tree = *found.tree;
  const fs::path combined = Beside(found.file, ".pdiparams");
  if (tree.HasFile(combined)) {
    SCULL_CHECK(
        IsLaterTranslation(program, found.file) || !IsSuperseded(program, tree, found.file),
        "{}: the weights beside it belong to {}, as an export from Paddle 3 leaves an older program in "
        "place. Give that file, or name this program's weights as the parameter file (--params)",
        found.file.string(), Beside(found.file, ".json").filename().string());
    return tree.ReadParameters(combined, declared);
  }

  const fs::path folder = found.file.parent_path();
  std::vector<std::string> missing;
  for (const auto& [name, type] : declared) {
    if (!tree.HasFile(SeparateFile(folder, name))) missing.push_back(name);
  }
  if (!missing.empty()) {
    for (const fs::path& file : {folder / "params", folder / "__params__", Beside(found.file, ".pdparams")}) {
      if (tree.HasFile(file)) return tree.ReadParameters(file, declared);
    }
  }
  SCULL_CHECK(
      missing.empty() || !options.require_parameters,
      "{}: the weights are missing. There is no {}, params or __params__ beside it, and no separate file for "
      "{} of its {} parameters, such as '{}'",
      found.file.string(), combined.filename().string(), missing.size(), declared.size(), missing[0]);
  return ReadSeparateFiles(tree, folder, declared);
}

bool IsSuperseded(const Program& program, FileTree& tree, const fs::path& file) {
  const fs::path json = Beside(file, ".json");
  if (file.extension() != ".pdmodel" || !IsProgram(tree, json)) return false;
  return EncodeProgram(tree.ReadProgram(json), Encoding::kBinary) !=
         EncodeProgram(program, Encoding::kBinary);
}

}  // namespace scull::internal
