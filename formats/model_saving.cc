#include "formats/model_saving.h"

#include <algorithm>

#include "formats/extensions.h"
#include "formats/file_kind.h"
#include "formats/model_files.h"
#include "formats/parameter_marks.h"
#include "formats/program_desc.h"
#include "framework/messages.h"

namespace scull::internal {
namespace {

namespace fs = std::filesystem;

bool NamesProgram(const fs::path& path) {
  return path.extension() == ".pbtxt" || path.extension() == ".pdmodel";
}

OutputFile FileOf(const fs::path& path, std::string content) {
  return {path, [content = std::move(content)](std::ostream& out) { out << content; }};
}

bool Holds(const fs::path& file, const ParameterTypes& declared, const TensorMap& values) {
  try {
    return std::ranges::all_of(ReadParameterFile(file, declared), [&](const auto& stored) {
      const Tensor value = values.at(stored.first).To(Device::kCpu);
      return value.type() == stored.second.type() &&
             std::equal(value.bytes(), value.bytes() + value.byte_size(), stored.second.bytes());
    });
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error&) {
    return false;
  }
}

// Another program that would take this one's weights for its own, or empty.
fs::path FindSharer(const FileTree& disk, const fs::path& file) {
  // A program without an extension is from Paddle 1, and has its weights elsewhere.
  if (const fs::path bare = Beside(file, ""); IsProgram(disk, bare)) return bare;
  for (const char* extension : kProgramExtensions) {
    const fs::path other = Beside(file, extension);
    if (other != file && IsProgram(disk, other) && IsFile(Beside(file, ".pdiparams"))) return other;
  }
  return {};
}

void CheckWouldLoad(const Program& program, FileTree& disk, const fs::path& path, const fs::path& file) {
  SCULL_CHECK(!IsSuperseded(program, disk, file), "{}: {} would be loaded in its place. Choose another name",
              file.string(), Beside(file, ".json").filename().string());
  if (file != path && IsFolder(path)) CheckFolderWouldLoad(path, file.filename());
}

std::vector<OutputFile> PlanWeights(const Model& model, const FileTree& disk, const fs::path& file,
                                    bool will_change) {
  const ParameterTypes declared = ListParameters(model.program);
  if (declared.empty()) return {};
  const fs::path combined = Beside(file, ".pdiparams");
  const fs::path info = Beside(file, kInfoExtension);
  const fs::path sharer = FindSharer(disk, file);
  std::string marks = EncodeInfoFile(model.program);
  std::vector<OutputFile> files;
  if (model.parameters.empty() && !will_change) {
    SCULL_CHECK(
        !IsFile(combined),
        "{}: this would be loaded as the weights of a program that is saved without any. Remove it, or "
        "choose another name",
        combined.string());
  } else {
    if (!will_change) CheckParameters(declared, model.parameters);
    if (!sharer.empty()) {
      SCULL_CHECK(IsFile(combined), "{}: {} would take these for its own weights. Choose another name",
                  combined.string(), sharer.filename().string());
      SCULL_CHECK(!will_change && Holds(combined, declared, model.parameters),
                  "{}: these other weights belong to {} too, and would be lost. Choose another name",
                  combined.string(), sharer.filename().string());
      return {};
    }
    files.push_back({combined, [&model, declared](std::ostream& out) {
                       for (const auto& [name, type] : declared)
                         WriteParameterRecord(model.parameters.at(name), out);
                     }});
  }
  if (!marks.empty()) {
    files.push_back(FileOf(info, std::move(marks)));
  } else if (IsFile(info)) {
    files.push_back({info, nullptr});  // Its marks are the replaced model's.
  }
  return files;
}

}  // namespace

bool CanNameModel(const fs::path& path) {
  return NamesProgram(path) || !NamesAFormat(path) || IsFolder(path);
}

fs::path ProgramFileFor(const fs::path& path) {
  if (NamesProgram(path)) return path;
  SCULL_CHECK(CanNameModel(path),
              "{}: a model is saved to a folder, or to a .pdmodel or .pbtxt file, not as {}", path.string(),
              path.extension().string());
  return path / "model.pdmodel";
}

void CheckFolderWouldLoad(const fs::path& folder, const fs::path& added) {
  Concerning(folder.native(), [&] {
    std::vector<std::string> programs = ListFirstPrograms(*FileTree::OfDisk(), folder, added);
    if (programs.size() < 2) return;
    std::erase(programs, added.string());
    Fail("this folder holds another model ({}), and would no longer load with two. Choose another folder",
         Join(programs));
  });
}

std::vector<OutputFile> PlanSaving(const Model& model, const fs::path& path, bool weights_will_change) {
  const fs::path file = ProgramFileFor(path);
  const std::unique_ptr<FileTree> disk = FileTree::OfDisk();
  std::vector<OutputFile> files = PlanWeights(model, *disk, file, weights_will_change);
  CheckWouldLoad(model.program, *disk, path, file);
  std::string program =
      EncodeProgram(model.program, file.extension() == ".pbtxt" ? Encoding::kText : Encoding::kBinary);
  // No system call replaces several files, and a kill between two must not pair the old program with the new
  // weights. So a note takes its place meanwhile.
  if (!files.empty() && IsFile(file) && disk->Head(file, program.size() + 1) != program)
    files.insert(files.begin(), FileOf(file, std::string(kUnfinishedNote)));
  files.push_back(FileOf(file, std::move(program)));
  return files;
}

}  // namespace scull::internal
