#include "tools/cli/pictures/picture_lists.h"

#include <iconv.h>

#include <algorithm>
#include <sstream>

#include "formats/extensions.h"
#include "formats/file_kind.h"
#include "formats/files.h"
#include "framework/messages.h"
#include "tools/cli/pictures/picture.h"

namespace scull::cli {
namespace {

namespace fs = std::filesystem;
using Pictures = std::vector<LabelledPicture>;

// Empty if the text is not in that encoding.
std::optional<std::string> ToUtf8(std::string text, const char* encoding) {
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", encoding), iconv_close);
  std::string converted(2 * text.size(), 0);
  char* from = text.data();
  char* to = converted.data();
  size_t unread = text.size();
  size_t room = converted.size();
  if (iconv(converter.get(), &from, &unread, &to, &room) == static_cast<size_t>(-1)) return std::nullopt;
  return converted.substr(0, converted.size() - room);
}

// Sorted, and without what systems leave behind, such as .DS_Store and __MACOSX.
std::vector<fs::path> ListEntries(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure); !failure && entry != fs::directory_iterator();
       entry.increment(failure)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with('.') && name != "__MACOSX") entries.push_back(entry->path());
  }
  SCULL_CHECK(!failure, "{}: cannot read it: {}", folder.string(), failure.message());
  std::ranges::sort(entries);
  return entries;
}

// What is named like a picture counts as one, so that a damaged or unsupported one is not lost in silence.
void FindPictures(const fs::path& folder, std::vector<fs::path>& found, int depth = 0) {
  constexpr int kDeepest = 16;
  constexpr auto kExtensions = std::to_array<std::string_view>(
      {".avif", ".bmp", ".gif", ".heic", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"});
  SCULL_CHECK(depth < kDeepest, "{}: these folders nest too deeply", folder.string());
  for (const fs::path& entry : ListEntries(folder)) {
    if (internal::IsFolder(entry)) {
      FindPictures(entry, found, depth + 1);
    } else if (std::ranges::count(kExtensions, internal::ExtensionOf(entry)) > 0 || IsPicture(entry)) {
      found.push_back(entry);
    }
  }
}

Pictures ListWithLabel(const fs::path& folder, const std::string& label) {
  std::vector<fs::path> found;
  FindPictures(folder, found);
  Pictures pictures;
  for (const fs::path& picture : found) pictures.push_back({picture, label});
  return pictures;
}

Pictures ListFolder(const fs::path& folder) {
  if (internal::IsFolder(folder / "images") && internal::IsFolder(folder / "masks")) {
    Pictures pictures = ListWithLabel(folder / "images", "");
    for (LabelledPicture& each : pictures)
      each.mask =
          (folder / "masks" / each.picture.lexically_relative(folder / "images")).replace_extension(".png");
    return pictures;
  }
  Pictures pictures;
  for (const fs::path& entry : ListEntries(folder)) {
    if (internal::IsFolder(entry))
      std::ranges::move(ListWithLabel(entry, entry.filename()), std::back_inserter(pictures));
  }
  return pictures.empty() ? ListWithLabel(folder, "") : pictures;
}

// Paths count from the list's folder, from the one above as in PaddleOCR's data sets, or from the working
// one.
fs::path Locate(const fs::path& list, std::string name) {
  if (!internal::IsFile(list.parent_path() / name)) std::ranges::replace(name, '\\', '/');
  for (const fs::path& base : {list.parent_path(), list.parent_path() / "..", fs::path()}) {
    if (internal::IsFile(base / name)) return base / name;
  }
  return list.parent_path() / name;
}

Pictures ReadList(const fs::path& list) {
  Pictures pictures;
  for (size_t number = 1; const std::string& line : ReadLines(list)) {
    const std::string place = Format("{}, line {}", list.string(), number++);
    if (line.find_first_not_of(" \t") == std::string::npos) continue;
    // Without a tab, the path ends at the first space that leaves the name of a file.
    size_t gap = line.find('\t');
    for (size_t space = line.find(' '); gap == std::string::npos && space != std::string::npos;
         space = line.find(' ', space + 1)) {
      if (internal::IsFile(Locate(list, line.substr(0, space)))) gap = space;
    }
    LabelledPicture each{
        Locate(list, line.substr(0, gap)), gap == std::string::npos ? "" : line.substr(gap + 1), {}, place};
    SCULL_CHECK(internal::IsFile(each.picture), "{}: there is no picture {}", place, each.picture.string());
    if (internal::ExtensionOf(each.label) == ".png") each.mask = Locate(list, each.label);
    pictures.push_back(std::move(each));
  }
  return pictures;
}

}  // namespace

bool ListsPictures(const fs::path& path) {
  constexpr auto kExtensions = std::to_array<std::string_view>({".list", ".lst", ".tsv", ".txt"});
  return internal::IsFolder(path) ||
         (internal::IsFile(path) && std::ranges::count(kExtensions, internal::ExtensionOf(path)) > 0);
}

Pictures ListPictures(const fs::path& path) {
  Pictures pictures = internal::IsFolder(path) ? ListFolder(path) : ReadList(path);
  SCULL_CHECK(!pictures.empty(), "{} holds no JPEG or PNG pictures", path.string());
  return pictures;
}

std::vector<std::string> ReadLines(const fs::path& path) {
  std::istringstream text(Concerning(path.string(), [&] {
    internal::FileSource file(path);
    const std::string bytes = file.ReadString(file.remaining(), "the list");
    const std::optional<std::string> converted =
        ToUtf8(bytes, bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff") ? "UTF-16" : "UTF-8");
    if (!converted) Fail("this text is not in UTF-8. Save it in that encoding");
    return converted->substr(
        converted->starts_with(internal::kByteOrderMark) ? internal::kByteOrderMark.size() : 0);
  }));
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);)
    lines.push_back(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)));
  return lines;
}

std::vector<std::string> SplitIntoCharacters(const std::string& text) {
  SCULL_CHECK(ToUtf8(text, "UTF-8"), "'{}' is not in UTF-8", text);
  std::vector<std::string> characters;
  for (const char byte : text) {
    const bool continues = (static_cast<uint8_t>(byte) & 0xc0) == 0x80;
    (continues ? characters.back() : characters.emplace_back()) += byte;
  }
  return characters;
}

}  // namespace scull::cli
