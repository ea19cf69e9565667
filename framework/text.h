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

// Runs `work`, and puts `subject` in front of the message of any Error.
template <typename Work>
auto Concerning(std::string_view subject, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    Fail("{}: {}", subject, error.what());
  }
}

}  // namespace scull
