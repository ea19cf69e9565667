#pragma once

#include <new>
#include <string>
#include <string_view>

#include "scull/error.h"

namespace scull {

template <typename Strings>
std::string Join(const Strings& parts, std::string_view separator = ", ") {
  std::string joined;
  std::string_view before;
  for (const auto& part : parts) {
    joined.append(before).append(part);
    before = separator;
  }
  return joined;
}

// Throws an Error of the same kind with another message. That of Interrupted is never changed.
[[noreturn]] void Rephrase(const Error& error, const std::string& message);

// Runs `work`, and turns the standard library's lack of memory into the Error that stands for it.
template <typename Work>
auto ReportingLackOfMemory(const Work& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw OutOfMemory("out of memory");
  }
}

// Runs `work`, and puts `subject` in front of the message of any Error. A subject that is dear to spell may
// be a function.
template <typename Subject, typename Work>
auto Concerning(const Subject& subject, const Work& work) {
  try {
    return ReportingLackOfMemory(work);
  } catch (const Error& error) {
    if constexpr (std::invocable<Subject>) {
      Rephrase(error, Format("{}: {}", subject(), error.what()));
    } else {
      Rephrase(error, Format("{}: {}", subject, error.what()));
    }
  }
}

}  // namespace scull
