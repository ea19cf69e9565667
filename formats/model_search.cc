#include "formats/model_search.h"

#include <algorithm>

#include "formats/file_kind.h"
#include "framework/messages.h"

namespace scull::internal {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

constexpr auto kLookalikeExtensions = std::to_array({".onnx", ".nb", ".pdparams", ".json"});

// Of the programs in one folder, the lowest rank is the one that the folder stands for.
enum class Rank : uint8_t { kModel, kText, kPir, kOtherText, kStartup, kNoProgram };

Rank RankByName(const fs::path& file) {
  if (file.stem() == "startup") return Rank::kStartup;
  return file.extension() == ".pbtxt" ? Rank::kText : Rank::kModel;
}

Rank RankAsProgram(const FileTree& tree, const fs::path& file) {
  const std::string name = file.filename();
  const bool has_name =
      name == "__model__" || name == "model" || std::ranges::count(kProgramExtensions, file.extension()) > 0;
  if (!has_name || name.starts_with('.') || !tree.HasFile(file)) return Rank::kNoProgram;
  if (file.extension() == ".json")
    return IsPirProgram(tree.Head(file, kPirProgramBytes)) ? Rank::kPir : Rank::kNoProgram;
  const Rank rank = RankByName(file);
  return rank == Rank::kText && !IsTextProgram(tree.Head(file, kTextProgramBytes)) ? Rank::kOtherText : rank;
}

// Where no program is found, a file that is easily taken for one tells why.
void ExplainLookalike(const FileTree& tree, const fs::path& file) {
  if (std::ranges::count(kLookalikeExtensions, file.extension()) == 0 || !tree.HasFile(file)) return;
  Concerning(file.filename().string(), [&] {
    const FileKind kind = KindOf(tree.Head(file, kKindBytes));
    if (kind != FileKind::kUnknown && kind != FileKind::kJson && kind != FileKind::kEmpty)
      RefuseKind(kind, "a program that scull can run");
  });
}

Names ListSubfolders(const FileTree& tree, const fs::path& folder) {
  Names names = tree.List(folder);
  std::erase_if(names, [&](const std::string& name) {
    return name.starts_with('.') || name == "__MACOSX" || !tree.HasFolder(folder / name);
  });
  return names;
}

Names ListProgramsIfReadable(const FileTree& tree, const fs::path& folder) {
  try {
    return ListFirstPrograms(tree, folder);
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error&) {
    return {};
  }
}

// Looks into each folder below, and further down for as long as there is only one.
Names ListProgramsBelow(const FileTree& tree, const fs::path& top) {
  constexpr int kDeepest = 16;  // Links can form a circle.
  Names programs;
  fs::path below;
  for (int depth = 0; depth < kDeepest; ++depth) {
    const Names folders = ListSubfolders(tree, depth == 0 ? top : top / below);
    for (const std::string& folder : folders) {
      for (const std::string& name : ListProgramsIfReadable(tree, top / below / folder))
        programs.push_back(below / folder / name);
    }
    if (!programs.empty() || folders.size() != 1) break;
    below /= folders[0];
  }
  return programs;
}

// By their paths from the folder.
Names ListModels(const FileTree& tree, const fs::path& folder) {
  Names models = ListFirstPrograms(tree, folder);
  if (models.empty()) models = ListProgramsBelow(tree, folder);
  return models;
}

Names ListArchives(const FileTree& disk, const fs::path& folder) {
  Names names = disk.List(folder);
  std::erase_if(names, [&](const std::string& name) {
    const bool has_name = name.ends_with(".tar") || name.ends_with(".tar.gz") || name.ends_with(".tgz");
    return !has_name || name.starts_with('.') || !disk.HasFile(folder / name);
  });
  return names;
}

fs::path ChooseModel(const FileTree& tree, const fs::path& folder, const Names& models, bool is_archive) {
  return Concerning(folder.native(), [&] {
    const char* const kind = is_archive ? "archive" : "folder";
    SCULL_CHECK(models.size() < 2, "this {} holds several programs ({}); {}give the file of one", kind,
                Join(models), is_archive ? "unpack it, and " : "");
    if (!models.empty()) return folder / models[0];
    const Names below = ListSubfolders(tree, folder);
    const fs::path fullest = is_archive && below.size() == 1 ? folder / below[0] : folder;
    for (const std::string& name : tree.List(fullest)) ExplainLookalike(tree, fullest / name);
    Fail(
        "this {} holds no program: no *.pdmodel, *.pbtxt, __model__, model or *.json of Paddle 3. If it has "
        "another name, {}give that file",
        kind, is_archive ? "unpack it, and " : "");
  });
}

// The program that the path names by itself or as a prefix, or else the one of the folder.
fs::path FindOnDisk(const FileTree& disk, const fs::path& path) {
  if (disk.HasFile(path)) return path;
  fs::path prefixed;
  for (const char* extension : kProgramExtensions) {
    const fs::path file = fs::path(path) += extension;
    if (prefixed.empty() && IsProgram(disk, file)) prefixed = file;
  }
  const Names models = Concerning(path.native(), [&] {
    if (disk.HasFolder(path)) return ListModels(disk, path);
    if (!prefixed.empty()) return Names();
    for (const char* extension : kLookalikeExtensions) ExplainLookalike(disk, fs::path(path) += extension);
    Fail("no such file or folder, with or without .pdmodel or .json");
  });
  if (prefixed.empty())
    return ChooseModel(disk, path, models.empty() ? ListArchives(disk, path) : models, /*is_archive=*/false);
  SCULL_CHECK(models.empty(), "{}: this names two models. Give {} for the file, or {}/ for the folder",
              path.string(), prefixed.string(), path.string());
  return prefixed;
}

}  // namespace

FoundProgram FindProgram(const fs::path& path) {
  std::unique_ptr<FileTree> tree = FileTree::OfDisk();
  fs::path file = FindOnDisk(*tree, path);
  const FileKind kind = KindOf(tree->Head(file, kKindBytes));
  if (kind == FileKind::kTar || kind == FileKind::kGzip) {
    tree = FileTree::OfTar(file);
    file = ChooseModel(*tree, file, ListModels(*tree, file), /*is_archive=*/true);
  }
  return {std::move(tree), std::move(file)};
}

bool IsProgram(const FileTree& tree, const fs::path& file) {
  return RankAsProgram(tree, file) != Rank::kNoProgram;
}

Names ListFirstPrograms(const FileTree& tree, const fs::path& folder, const std::string& added) {
  std::map<std::string, Rank> programs;
  for (const std::string& name : tree.List(folder)) {
    if (const Rank rank = RankAsProgram(tree, folder / name); rank != Rank::kNoProgram) programs[name] = rank;
  }
  if (!added.empty()) programs[added] = RankByName(added);
  Rank first = Rank::kNoProgram;
  for (const auto& [name, rank] : programs) first = std::min(first, rank);
  Names peers;
  for (const auto& [name, rank] : programs) {
    // Nothing tells whether a JSON export is older than a program of another name, or has replaced it.
    if (rank != first && rank != Rank::kPir) continue;
    const std::string json = Beside(name, ".json");
    const std::string& counted = fs::path(name).has_extension() && programs.contains(json) ? json : name;
    if (std::ranges::count(peers, counted) == 0) peers.push_back(counted);
  }
  return peers;
}

}  // namespace scull::internal
