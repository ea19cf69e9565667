#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

namespace paddle {

// A list of names that steers nothing, since scull has passes of its own. It starts empty, so a position that
// Paddle's list would have may lie past its end.
class PaddlePassBuilder {
 public:
  const std::vector<std::string>& AllPasses() const { return passes_; }
  size_t GetPassIndex(const std::string& name) const {
    const auto found = std::find(passes_.begin(), passes_.end(), name);
    return found == passes_.end() ? static_cast<size_t>(-1) : static_cast<size_t>(found - passes_.begin());
  }

  void SetPasses(const std::vector<std::string>& names) { passes_ = names; }
  void AppendPass(const std::string& name) { passes_.push_back(name); }
  void InsertPass(size_t index, const std::string& name) {
    passes_.insert(index < passes_.size() ? At(index) : passes_.end(), name);
  }
  void DeletePass(const std::string& name) {
    passes_.erase(std::remove(passes_.begin(), passes_.end(), name), passes_.end());
  }
  void DeletePass(size_t index) {
    if (index < passes_.size()) passes_.erase(At(index));
  }
  void ClearPasses() { passes_.clear(); }
  void TurnOnDebug() {}

 private:
  std::vector<std::string>::iterator At(size_t index) {
    return passes_.begin() + static_cast<std::ptrdiff_t>(index);
  }

  std::vector<std::string> passes_;
};

using PassStrategy = PaddlePassBuilder;

}  // namespace paddle
