#include "formats/file_tree.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "formats/file_kind.h"
#include "formats/program_desc.h"
#include "formats/tar_file.h"
#include "framework/limits.h"
#include "framework/messages.h"

namespace scull::internal {
namespace {

namespace fs = std::filesystem;

std::string ReadRest(ByteSource& source) {
  CheckLimit(source.remaining(), kMostProgramBytes, "bytes");
  return source.ReadString(source.remaining(), "the file");
}

class DiskTree final : public FileTree {
 public:
  bool HasFile(const Path& path) const override { return IsFile(path); }
  bool HasFolder(const Path& path) const override { return IsFolder(path); }

  std::vector<std::string> List(const Path& folder) const override {
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    SCULL_CHECK(!error, "cannot list this folder: {}", error.message());
    std::ranges::sort(names);
    return names;
  }

  std::string Head(const Path& file, size_t bytes) const override {
    return access(file.c_str(), R_OK) == 0 ? FileSource(file).Head(bytes) : "";
  }

  size_t PlaceOf(const Path& /*file*/) const override { return 0; }

  std::string ReadBytes(const Path& file) override {
    FileSource source(file);
    return ReadRest(source);
  }

  Program ReadProgram(const Path& file) override { return ReadProgramFile(file); }

  TensorMap ReadParameters(const Path& file, const ParameterTypes& declared) override {
    return ReadParameterFile(file, declared);
  }
};

// A first pass lists the files and keeps how they begin. The rest is read when it is wanted, so that the
// weights go straight into their tensors.
class TarTree final : public FileTree {
 public:
  explicit TarTree(const Path& archive) : archive_(archive) {
    TarReader reader(archive);
    std::map<Path, Path> links;
    size_t spare_bytes = kMostKeptBytes;
    for (size_t place = 0; const std::optional<TarReader::Entry> entry = reader.Next(); ++place) {
      CheckLimit(place + 1, kMostArchiveFiles, "files");
      if (!entry->link.empty()) {
        links[archive / entry->name] = archive / entry->link;
        continue;
      }
      // Going back for a program would mean unpacking all before it once more.
      const bool keeps_all = entry->size <= spare_bytes && entry->name.extension() != ".pdiparams";
      if (keeps_all) spare_bytes -= entry->size;
      std::string head(keeps_all ? entry->size : std::min<uint64_t>(entry->size, kHeadBytes), '\0');
      reader.Read(head.data(), head.size());
      files_[archive / entry->name] = std::make_shared<Member>(Member{place, entry->size, std::move(head)});
    }
    for (const auto& [name, target] : links) {
      if (files_.contains(target)) files_[name] = files_.at(target);
    }
  }

  bool HasFile(const Path& path) const override { return files_.contains(path); }

  bool HasFolder(const Path& path) const override {
    const auto next = files_.upper_bound(path);
    return next != files_.end() && IsIn(path, next->first);
  }

  std::vector<std::string> List(const Path& folder) const override {
    std::set<std::string> names;
    for (auto file = files_.upper_bound(folder); file != files_.end() && IsIn(folder, file->first); ++file)
      names.insert(*std::next(file->first.begin(), std::distance(folder.begin(), folder.end())));
    return {names.begin(), names.end()};
  }

  std::string Head(const Path& file, size_t bytes) const override {
    return files_.at(file)->head.substr(0, bytes);
  }

  size_t PlaceOf(const Path& file) const override { return files_.at(file)->place; }

  std::string ReadBytes(const Path& file) override { return ReadRest(*Open(file)); }

  Program ReadProgram(const Path& file) override {
    return Concerning(file.native(), [&] { return ReadProgramBytes(ReadBytes(file)); });
  }

  TensorMap ReadParameters(const Path& file, const ParameterTypes& declared) override {
    return Concerning(file.native(), [&] {
      return internal::ReadParameters(KindOf(Head(file, kKindBytes)), *Open(file), declared);
    });
  }

 private:
  static constexpr size_t kMostArchiveFiles = 100'000;
  static constexpr size_t kHeadBytes = 1024;
  static constexpr size_t kMostKeptBytes = 16 << 20;

  struct Member {
    size_t place;
    uint64_t size;
    std::string head;
  };

  class MemberSource final : public ByteSource {
   public:
    MemberSource(TarReader& reader, uint64_t size) : ByteSource(size), reader_(reader) {}

   private:
    void ReadExactly(void* destination, uint64_t bytes) override { reader_.Read(destination, bytes); }

    TarReader& reader_;
  };

  static bool IsIn(const Path& folder, const Path& file) {
    return std::ranges::mismatch(folder, file).in1 == folder.end();
  }

  std::unique_ptr<ByteSource> Open(const Path& file) {
    const Member& member = *files_.at(file);
    if (member.head.size() == member.size) return std::make_unique<MemorySource>(member.head);
    if (!reader_ || next_place_ > member.place) {
      reader_ = std::make_unique<TarReader>(archive_);
      next_place_ = 0;
    }
    for (; next_place_ <= member.place; ++next_place_)
      SCULL_CHECK(reader_->Next(), "the archive was changed while it was read");
    return std::make_unique<MemberSource>(*reader_, member.size);
  }

  const Path archive_;
  std::map<Path, std::shared_ptr<const Member>> files_;
  std::unique_ptr<TarReader> reader_;
  size_t next_place_ = 0;
};

}  // namespace

std::unique_ptr<FileTree> FileTree::OfDisk() { return std::make_unique<DiskTree>(); }

std::unique_ptr<FileTree> FileTree::OfTar(const Path& archive) {
  return Concerning(archive.native(), [&] { return std::make_unique<TarTree>(archive); });
}

}  // namespace scull::internal
