#pragma once

#include <string>
#include <vector>

#include "scull/session.h"

namespace scull::cli {

// A model that is ready to run as the flags say. Its errors name its path.
class LoadedModel {
 public:
  explicit LoadedModel(const std::string& path);

  const Plan& plan() const { return plan_; }
  // All that the program declares, needed or not.
  const std::vector<std::string>& declared_feeds() const { return declared_feeds_; }

  void FetchTo(Device device);
  void Run(const std::vector<Tensor>& feeds, std::vector<Tensor>& fetches);

 private:
  LoadedModel(const std::string& path, const Model& model);

  std::string path_;
  std::vector<std::string> declared_feeds_;
  Plan plan_;
  Session session_;
};

}  // namespace scull::cli
