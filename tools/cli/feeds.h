#pragma once

#include "formats/array_mapper.h"
#include "tools/cli/loaded_model.h"

namespace scull::cli {

struct FeedNames {
  std::vector<std::string> required{};
  std::vector<std::string> wanted;    // Those, and any that are read if they are there.
  std::vector<std::string> declared;  // Naming one of these is no mistake, even if it is not wanted.
  // The feeds that a picture gives. The name is empty unless the user has said which it is for.
  std::function<TensorMap(const std::string& name, const std::string& path)> read_picture{};
};

// Reads the files that a flag names. With a mapper, large arrays stay on disk.
TensorMap ReadTensors(const std::string& flag, const FeedNames& names,
                      internal::ArrayMapper* mapper = nullptr);

// Reads what --feed names, and returns the feeds in the plan's order and dtypes.
std::vector<Tensor> ReadFeeds(const LoadedModel& model);

}  // namespace scull::cli
