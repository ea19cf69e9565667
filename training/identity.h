#pragma once

#include <map>
#include <string>
#include <vector>

#include "distributed/ranks.h"
#include "scull/trainer.h"

namespace scull::internal {

// All that decides the course of a training run, as named lines of text. A checkpoint serves only a run with
// the same. The names, the wording and the hashes are part of its format.
using Identity = std::map<std::string, std::string>;

inline constexpr std::string_view kProgramKey = "program";
inline constexpr std::string_view kWeightsKey = "weights";
inline constexpr std::string_view kDataKey = "data";

// `model` is as the user gave it, before any startup program has run.
Identity Identify(const Model& model, const TensorMap& data, const TrainerOptions& options);

// What the first release's checkpoints hold under kProgramKey. It read fewer marks from a model's files, and
// spelled some ops in another way.
class FirstReleaseHash {
 public:
  FirstReleaseHash() = default;
  explicit FirstReleaseHash(const Model& model);

  bool Matches(const std::string& stored) const;

 private:
  std::vector<std::string> candidates_;
  bool is_beyond_recall_ = false;  // The model is then known by its first weights alone.
};

std::string HashTensors(const TensorMap& tensors);
std::string DescribeObjective(const Objective& objective);

// The entries under those three keys, for a model that has no startup program.
Identity Identify(const Program& program, const TensorMap& weights, const TensorMap& data);

// Throws Error, on all ranks, unless all have the same.
void CheckSameOnAllRanks(Ranks& ranks, const Identity& identity);

}  // namespace scull::internal
