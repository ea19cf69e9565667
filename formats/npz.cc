#include "formats/npz.h"

#include <zip.h>

#include <deque>
#include <tuple>
#include <vector>

#include "formats/file_kind.h"
#include "formats/lod_arrays.h"
#include "formats/mapped_file.h"
#include "formats/npy.h"
#include "framework/text.h"

namespace scull::internal {
namespace {

constexpr std::string_view kEntrySuffix = ".npy";

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

// The archive takes the file.
Archive OpenForReading(File file) {
  zip_source_t* source = zip_source_filep_create(file.get(), 0, -1, nullptr);
  if (source != nullptr) std::ignore = file.release();
  Archive archive(zip_open_from_source(source, ZIP_RDONLY, nullptr), zip_discard);
  if (!archive) zip_source_free(source);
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
    SCULL_CHECK(file_, "cannot unpack it: {}", zip_strerror(archive));
  }

  // Reading past the end is what makes libzip compare the checksum.
  void VerifyChecksum() {
    std::vector<char> piece(std::min<uint64_t>(remaining(), 1 << 18));
    while (remaining() > 0) Read(piece.data(), std::min<uint64_t>(remaining(), piece.size()), "the array");
    char extra = 0;
    SCULL_CHECK(zip_fread(file_.get(), &extra, 1) == 0, "the file is damaged: {}",
                zip_file_strerror(file_.get()));
  }

 private:
  void ReadExactly(void* destination, uint64_t bytes) override {
    constexpr uint64_t kMostAtOnce = 1 << 30;  // zlib counts in 32 bits.
    for (uint64_t done = 0; done < bytes;) {
      const int64_t read =
          zip_fread(file_.get(), static_cast<char*>(destination) + done, std::min(bytes - done, kMostAtOnce));
      SCULL_CHECK(read > 0, "the file is damaged: {}",
                  read == 0 ? "the array ends early" : zip_file_strerror(file_.get()));
      done += read;
    }
  }

  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file_;
};

// libzip reads `header` and the tensor when the archive is closed.
void AddEntry(zip_t* archive, const std::string& key, std::string& header, const Tensor& tensor) {
  const std::array<zip_buffer_fragment_t, 2> fragments{{
      {reinterpret_cast<uint8_t*>(header.data()), header.size()},
      {reinterpret_cast<uint8_t*>(const_cast<std::byte*>(tensor.bytes())), tensor.byte_size()},
  }};
  zip_source_t* source = zip_source_buffer_fragment(archive, fragments.data(), fragments.size(), 0);
  const int64_t index =
      zip_file_add(archive, (key + std::string(kEntrySuffix)).c_str(), source, ZIP_FL_ENC_GUESS);
  if (index < 0) zip_source_free(source);
  SCULL_CHECK(index >= 0 && zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0,
              "cannot add '{}': {}", key, zip_strerror(archive));
}

}  // namespace

TensorMap ReadNpzArrays(const std::filesystem::path& path,
                        const std::function<bool(const std::string&)>& wanted, ArrayMapper* mapper) {
  return Concerning(path.string(), [&] {
    if (const FileKind kind = KindOfFile(path); kind != FileKind::kZip) RefuseKind(kind, "an .npz file");
    File file = OpenFile(path);
    FILE* const stream = file.get();
    const Archive archive = OpenForReading(std::move(file));
    TensorMap arrays;
    for (int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
      zip_stat_t entry;
      SCULL_CHECK(zip_stat_index(archive.get(), index, ZIP_FL_ENC_RAW, &entry) == 0,
                  "the file is damaged: {}", zip_strerror(archive.get()));
      std::string key = entry.name;
      if (!key.ends_with(kEntrySuffix)) continue;
      key.resize(key.size() - kEntrySuffix.size());
      if (!wanted(key)) continue;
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
                : mapper->Map(source, path, key, entry.comp_method == ZIP_CM_STORE ? find_end : nullptr);
        if (source.remaining() == 0) source.VerifyChecksum();  // Or else another process has unpacked it.
      });
    }
    return arrays;
  });
}

void WriteNpzArrays(const TensorMap& arrays, const std::filesystem::path& path, Survives survives) {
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
      SCULL_CHECK(!out, "cannot write it: {}", zip_strerror(archive.get()));
    }
  };
  WriteFile(path, write, survives);
}

}  // namespace scull::internal
