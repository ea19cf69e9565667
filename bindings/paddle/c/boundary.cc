#include "bindings/paddle/c/boundary.h"

#include <array>
#include <cstdio>

#include "paddle_inference_api.h"
#include "pd_utils.h"

namespace scull::paddle_c {
namespace {

// Of fixed size, as it must also hold the news that memory has run out.
thread_local std::array<char, 4096> last_error;

}  // namespace

void NoteSuccess() noexcept { last_error[0] = '\0'; }

void NoteFailure(const char* message) noexcept {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  // Paddle's clients know of no other place to look.
  std::fprintf(stderr, "scull: %s\n", message);
}

}  // namespace scull::paddle_c

using namespace scull::paddle_c;

const char* PD_ScullLastError() { return last_error[0] == '\0' ? nullptr : last_error.data(); }

const char* PD_GetVersion() {
  return Guard([] {
    static const std::string version = paddle_infer::GetVersion();
    return version.c_str();
  });
}
