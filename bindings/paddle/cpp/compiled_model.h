#pragma once

#include <string>
#include <vector>

#include "paddle_analysis_config.h"
#include "scull/plan.h"

namespace scull {

// What a predictor and its clones share.
struct PaddleModel {
  struct Declaration {
    std::string name;
    TensorType type;
  };

  // Clients count positions, so these are the program's lists: with feeds that nothing reads, and repeats.
  std::vector<Declaration> inputs, outputs;
  Plan plan;
  int threads;
};

PaddleModel CompileModel(const paddle_infer::Config& config);

}  // namespace scull
