#include "formats/npz.h"

#include <zip.h>

#include <deque>
#include <map>
#include <tuple>
#include <vector>

#include "formats/file_kind.h"
#include "formats/lod_arrays.h"
#include "formats/npy.h"
#include "framework/limits.h"
#include "framework/messages.h"

namespace scull::internal {
namespace {

constexpr std::string_view kEntrySuffix = ".npy";

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

void CheckHadMemory(const zip_error_t* error) {
  if (zip_error_code_zip(error) == ZIP_ER_MEMORY) throw OutOfMemory("out of memory");
}

// What went wrong, unless that was a lack of memory, which is thrown.
const char* Explain(zip_error_t* error) {
  CheckHadMemory(error);
  return zip_error_strerror(error);
}

// The archive takes the file.
Archive OpenForReading(File file) {
  zip_error_t error;
  zip_error_init(&error);
  const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> finish(&error, zip_error_fini);
  zip_source_t* source = zip_source_filep_create(file.get(), 0, /*to the end*/ 0, &error);
  if (source != nullptr) std::ignore = file.release();
  Archive archive(source == nullptr ? nullptr : zip_open_from_source(source, ZIP_RDONLY, &error),
                  zip_discard);
  if (!archive) zip_source_free(source);
  CheckHadMemory(&error);
  SCULL_CHECK(archive, "the .npz file is cut short or damaged: it has no valid list of contents");
  return archive;
}

// Lets libzip write a new archive to a stream, which keeps any error. Given a path instead, libzip would
// start OpenSSL to name a temporary file, and that takes longer than running a small model.
zip_int64_t WriteToStream(void* stream, void* data, zip_uint64_t size, zip_source_cmd_t command) {
  std::ostream& out = *static_cast<std::ostream*>(stream);
  switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_STAT: return sizeof(zip_stat_t);
    case ZIP_SOURCE_TELL_WRITE: return std::max<int64_t>(out.tellp(), 0);
    case ZIP_SOURCE_WRITE:
      out.write(static_cast<const char*>(data), static_cast<std::streamsize>(size));
      return static_cast<int64_t>(size);
    case ZIP_SOURCE_SEEK_WRITE: {
      const auto& seek = *static_cast<const zip_source_args_seek_t*>(data);
      out.seekp(seek.offset, seek.whence == SEEK_SET   ? std::ios::beg
                             : seek.whence == SEEK_CUR ? std::ios::cur
                                                       : std::ios::end);
      return 0;
    }
    default: return 0;
  }
}

class EntrySource final : public ByteSource {
 public:
  EntrySource(zip_t* archive, const zip_stat_t& entry)
      : ByteSource(entry.size), file_(zip_fopen_index(archive, entry.index, 0), zip_fclose) {
    SCULL_CHECK(file_, "cannot unpack it: {}", Explain(zip_get_error(archive)));
  }

  // Reading past the end is what makes libzip compare the checksum.
  void VerifyChecksum() {
    std::vector<char> piece(std::min<uint64_t>(remaining(), 1 << 18));
    while (remaining() > 0) Read(piece.data(), std::min<uint64_t>(remaining(), piece.size()), "the array");
    char extra = 0;
    SCULL_CHECK(zip_fread(file_.get(), &extra, 1) == 0, "the file is damaged: {}",
                Explain(zip_file_get_error(file_.get())));
  }

 private:
  void ReadExactly(void* destination, uint64_t bytes) override {
    constexpr uint64_t kMostAtOnce = 1 << 30;  // zlib counts in 32 bits.
    for (uint64_t done = 0; done < bytes;) {
      const int64_t read =
          zip_fread(file_.get(), static_cast<char*>(destination) + done, std::min(bytes - done, kMostAtOnce));
      SCULL_CHECK(read > 0, "the file is damaged: {}",
                  read == 0 ? "the array ends early" : Explain(zip_file_get_error(file_.get())));
      done += read;
    }
  }

  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_;
};

// As in NumPy, an array's name need not end in .npy, and an archive may hold other files too.
bool HoldsArray(zip_t* archive, const zip_stat_t& entry) {
  const std::string_view name = entry.name;
  if (name.ends_with(kEntrySuffix) && !name.starts_with("__MACOSX/")) return true;
  EntrySource source(archive, entry);
  const FileKind kind = KindOf(source.ReadString(std::min<uint64_t>(entry.size, kKindBytes), "its start"));
  if (kind == FileKind::kPickle) RefuseKind(kind, "an array");
  return kind == FileKind::kNpy;
}

// Refuses an entry that claims more than it can hold, before anything is allocated for it.
void CheckSize(const zip_stat_t& entry) {
  SCULL_CHECK(entry.comp_method != ZIP_CM_STORE || entry.encryption_method != ZIP_EM_NONE ||
                  entry.size == entry.comp_size,
              "the file is damaged: it stores {} bytes in {}", entry.size, entry.comp_size);
  SCULL_CHECK(entry.size / kMostUnpackedPerByte <= entry.comp_size,
              "its {} bytes would unpack to {}, past the limit of {} for each", entry.comp_size, entry.size,
              kMostUnpackedPerByte);
}

// The wanted arrays by key. Of two with one key the later counts, as in NumPy.
std::map<std::string, zip_stat_t> ListArrays(zip_t* archive, uint64_t file_size, const KeyFilter& wanted) {
  std::map<std::string, zip_stat_t> arrays;
  uint64_t unclaimed = file_size;
  for (int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
    zip_stat_t entry;
    SCULL_CHECK(zip_stat_index(archive, index, ZIP_FL_ENC_RAW, &entry) == 0, "the file is damaged: {}",
                Explain(zip_get_error(archive)));
    SCULL_CHECK(entry.comp_size <= unclaimed,
                "the file is damaged: its entries overlap, or claim more than its {} bytes", file_size);
    unclaimed -= entry.comp_size;
    std::string key = entry.name;
    if (key.ends_with(kEntrySuffix)) key.resize(key.size() - kEntrySuffix.size());
    if (wanted && !wanted(key)) continue;
    Concerning(Format("array '{}'", key), [&] {
      if (!HoldsArray(archive, entry)) return;
      CheckSize(entry);
      arrays[key] = entry;
    });
  }
  return arrays;
}

// libzip reads `header` and the tensor when the archive is closed.
void AddEntry(zip_t* archive, const std::string& key, std::string& header, const Tensor& tensor) {
  // libzip would cut such names short.
  SCULL_CHECK(key.find('\0') == std::string::npos,
              "an .npz file cannot hold a name with a zero byte, as follows '{}'", key.c_str());
  CheckLimit(key.size(), UINT16_MAX - kEntrySuffix.size(), "bytes of an array's name");
  const std::array<zip_buffer_fragment_t, 2> fragments{{
      {reinterpret_cast<uint8_t*>(header.data()), header.size()},
      {reinterpret_cast<uint8_t*>(const_cast<std::byte*>(tensor.bytes())), tensor.byte_size()},
  }};
  zip_source_t* source = zip_source_buffer_fragment(archive, fragments.data(), fragments.size(), 0);
  const int64_t index =
      zip_file_add(archive, (key + std::string(kEntrySuffix)).c_str(), source, ZIP_FL_ENC_GUESS);
  if (index < 0) zip_source_free(source);
  SCULL_CHECK(index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0,
              "cannot add '{}': {}", key, Explain(zip_get_error(archive)));
}

}  // namespace

TensorMap ReadNpzArrays(FileSource& file, const KeyFilter& wanted, ArrayMapper* mapper) {
  if (const FileKind kind = KindOf(file); kind != FileKind::kZip) RefuseKind(kind, "an .npz file");
  File released = file.Release();
  FILE* const stream = released.get();
  const Archive archive = OpenForReading(std::move(released));
  TensorMap arrays;
  for (const auto& listed : ListArrays(archive.get(), file.remaining(), wanted)) {
    const std::string& key = listed.first;
    const zip_stat_t& entry = listed.second;
    Concerning(Format("array '{}'", key), [&] {
      EntrySource source(archive.get(), entry);
      // libzip does not tell where an entry lies, but stands at its end once it has read it.
      const ArrayMapper::FindEnd find_end = [&] {
        source.VerifyChecksum();
        return ftello(stream);
      };
      arrays[key] =
          mapper == nullptr || !OwnerOfLodKey(key).empty()
              ? ReadNpy(source)
              : mapper->Map(source, file.path(), key, entry.comp_method == ZIP_CM_STORE ? find_end : nullptr);
      if (source.remaining() == 0) source.VerifyChecksum();  // Or else another process has unpacked it.
    });
  }
  return arrays;
}

TensorMap ReadNpzFile(const std::filesystem::path& path, const KeyFilter& wanted, ArrayMapper* mapper) {
  return Concerning(path.native(), [&] {
    FileSource file(path);
    return ReadNpzArrays(file, wanted, mapper);
  });
}

void WriteNpzFile(const TensorMap& arrays, const std::filesystem::path& path, Survives survives) {
  const auto write = [&](std::ostream& out) {
    // libzip writes nothing for an empty archive, which is just its closing record.
    if (arrays.empty()) out << "PK\x05\x06" << std::string(18, '\0');
    std::deque<std::string> headers;
    Archive archive(
        zip_open_from_source(zip_source_function_create(WriteToStream, &out, nullptr), ZIP_TRUNCATE, nullptr),
        zip_discard);
    SCULL_CHECK(archive, "cannot start a zip archive");
    for (const auto& [key, tensor] : arrays)
      AddEntry(archive.get(), key, headers.emplace_back(NpyHeader(tensor)), tensor);
    if (zip_close(archive.get()) == 0) {
      std::ignore = archive.release();  // zip_close has freed it.
    } else {
      SCULL_CHECK(!out, "cannot write it: {}", Explain(zip_get_error(archive.get())));
    }
  };
  WriteFile(path, write, survives);
}

}  // namespace scull::internal
