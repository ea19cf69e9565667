#pragma once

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

// Runs `work`, and puts `subject` in front of the message of any Error. A subject that is dear to spell may
// be a function.
template <typename Subject, typename Work>
auto Concerning(const Subject& subject, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if constexpr (std::invocable<Subject>) {
      Fail("{}: {}", subject(), error.what());
    } else {
      Fail("{}: {}", subject, error.what());
    }
  }
}

}  // namespace scull
