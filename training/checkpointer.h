#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "training/identity.h"

namespace scull::internal {

// Only the checkpoint has failed, so the weights are as good as ever.
class CheckpointNotSaved : public Error {
 public:
  using Error::Error;
};

// Looks after a training run's weights: where they start from, and that they are sound and saved. All ranks
// make the same calls, and the first does the work.
class Checkpointer {
 public:
  // Throws Error unless all ranks were given the same.
  Checkpointer(const Model& model, const TensorMap& data, const TrainerOptions& options, Ranks& ranks);

  // Gives all ranks the checkpoint's parameters, or else the first rank's. Returns the steps done.
  int64_t Resume(TensorMap& parameters);
  void Record(const StepReport& step) { last_step_ = step; }
  // Checks the `assigned` parameters, which the last update may have spoiled, and saves all if there is a
  // folder. A full disk only draws a warning, since there may be room the next time.
  void Secure(int64_t steps_done, const TensorMap& parameters, const std::vector<std::string>& assigned);
  // Throws Error if the last Secure could not save: CheckpointNotSaved on the first rank.
  void CheckIsSaved();
  // A sentence to end an error message with, or nothing.
  std::string MentionCheckpoint() const;

 private:
  bool Save(int64_t steps_done, const TensorMap& parameters);

  std::filesystem::path folder_;
  WarningHandler on_warning_;
  Ranks& ranks_;
  Identity identity_;
  FirstReleaseHash old_hash_;
  int64_t steps_secured_ = 0;
  std::optional<StepReport> last_step_;
  bool is_saved_ = true;
  std::string failure_;  // Why not, on the first rank.
};

}  // namespace scull::internal
