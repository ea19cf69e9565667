#include "scull/plugin.h"

#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <mutex>

#include "framework/linkage.h"
#include "framework/messages.h"
#include "framework/registry.h"

namespace scull {
namespace {

// The loader would end the process on a library that is cut short.
void CheckIsWholeLibrary(std::string_view content) {
  ElfW(Ehdr) header{};
  SCULL_CHECK(content.size() >= sizeof header && content.starts_with(ELFMAG), "it is not a shared library");
  std::memcpy(&header, content.data(), sizeof header);
  SCULL_CHECK(header.e_shoff <= content.size() - size_t{header.e_shnum} * header.e_shentsize &&
                  size_t{header.e_shnum} * header.e_shentsize <= content.size(),
              "the file is cut short");
}

// Loading runs the library's code, so the version is read before, from the name of the libscull that it
// needs.
void CheckVersion(std::string_view content) {
  constexpr std::string_view kStem = "libscull.so.";
  const size_t start = content.find(kStem);
  SCULL_CHECK(start != std::string_view::npos,
              "it is not linked to libscull.so; build it with the CMake function scull_add_plugin");
  std::string_view version = content.substr(start + kStem.size());
  version = version.substr(0, version.find_first_not_of("0123456789."));
  SCULL_CHECK(version == SCULL_INTERFACE_VERSION,
              "it was built for scull {}, but this is scull {}; build it again", version,
              SCULL_INTERFACE_VERSION);
}

void CheckFile(const std::filesystem::path& library) {
  std::error_code error;
  std::ifstream file;
  if (std::filesystem::is_regular_file(library, error)) file.open(library, std::ios::binary);
  SCULL_CHECK(file.is_open(), "{}", error ? error.message() : "it is not a file that can be read");
  const std::string content(std::istreambuf_iterator<char>(file), {});
  CheckIsWholeLibrary(content);
  CheckVersion(content);
}

void Load(const std::filesystem::path& library) {
  static std::mutex mutex;
  // A library registers only when it is first opened, so a second try needs what the first one refused.
  static std::map<void*, internal::Registrations> waiting;

  internal::CheckCanLoad("a plug-in");
  CheckFile(library);
  const std::string path = std::filesystem::absolute(library);
  const std::lock_guard lock(mutex);
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD);
  if (handle == nullptr) {
    internal::Registrations found =
        internal::HoldRegistrations([&] { handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL); });
    SCULL_CHECK(handle != nullptr, "{}", dlerror());
    waiting[handle] = std::move(found);
  }
  const auto found = waiting.find(handle);
  if (found == waiting.end()) return;
  SCULL_CHECK(!found->second.ops.empty() || !found->second.kernels.empty(), "it registers no op or kernel");
  internal::RegisterAllOrNone(found->second);
  waiting.erase(found);
}

}  // namespace

void LoadPlugin(const std::filesystem::path& library) {
  Concerning("cannot load the plug-in " + library.string(), [&] { Load(library); });
}

}  // namespace scull
