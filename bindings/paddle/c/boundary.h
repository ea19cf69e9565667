#pragma once

#include <cstddef>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "scull/error.h"

// What happens at the boundary: pointers are checked on the way in, and exceptions caught on the way out.
namespace scull::paddle_c {

void NoteSuccess() noexcept;
void NoteFailure(const char* message) noexcept;

// Gives what `work` does, or else null, false or 0.
template <typename Work>
auto Guard(const Work& work) noexcept -> decltype(work()) {
  try {
    NoteSuccess();
    return work();
  } catch (const std::exception& error) {
    NoteFailure(error.what());
  } catch (...) {
    NoteFailure("an unknown exception was thrown");
  }
  return decltype(work())();
}

template <typename Work>
auto KeepingFailure(std::string& failure, const Work& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    failure = error.what();
    throw;
  }
}

template <typename T>
T* NotNull(T* pointer, std::string_view name) {
  SCULL_CHECK(pointer != nullptr, "{} is NULL", name);
  return pointer;
}

// An empty array may be NULL.
template <typename T>
std::vector<T> VectorOf(const T* first, size_t count, std::string_view name) {
  if (count == 0) return {};
  SCULL_CHECK(count <= std::vector<T>().max_size(), "{} cannot have {} items", name, count);
  NotNull(first, name);
  return {first, first + count};
}

}  // namespace scull::paddle_c
